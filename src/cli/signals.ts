// What a signal does to a command. A second one always ends the process at once.
import type { App } from '../app/app.ts';
import { wantsOtel } from '../telemetry/otel/switch.ts';

const ENDING: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

let isStopping = false;

/** Resolves on the first SIGTERM or SIGINT. */
export function toldToStop(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      if (isStopping) process.exit(1);
      isStopping = true;
      resolve();
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}

function endBy(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal).kill(process.pid, signal);
}

/**
 * The signals still end the process, but not before a refresh has stored the only copy of the next token, an
 * interrupted call has left its line in the audit log and its span, and the calls of runs have finished.
 */
export function closeOnSignals(app: App, signals: NodeJS.Signals[] = ENDING): void {
  const recordsCalls = (): boolean => app.oversight.audit !== undefined || wantsOtel(process.env);
  const interrupt = (signal: NodeJS.Signals): void => {
    const hasRuns = Boolean(app.runsOnDemand.service?.scheduler.workers.size);
    if (isStopping || !(recordsCalls() || app.signIn.isChanging || hasRuns)) endBy(signal);
    isStopping = true;
    if (!hasRuns) app.settings.drainS = 0;
    void app.close().finally(() => endBy(signal));
  };
  const listen = (): void => {
    for (const signal of signals) process.off(signal, interrupt).on(signal, interrupt);
  };
  // Most commands have nothing to lose, and so pay for no listener.
  if (recordsCalls()) listen();
  app.signIn.firstUse.add(listen);
  app.runsOnDemand.firstUse.add(listen);
}

// The entry of the process that holds the ptys, so that a crash in native code spares the server.
import type { FromWorker, Outcome, ToWorker } from './messages.ts';
import { ShellSessions } from './sessions.ts';

const inFlight: Map<number, AbortController> = new Map();
let sessions: ShellSessions;
let lastId = 0;

function post(message: FromWorker): void {
  if (process.connected) process.send?.(message);
}

async function serve({ id, ...request }: Extract<ToWorker, { id: number }>): Promise<void> {
  const controller = new AbortController();
  inFlight.set(id, controller);
  lastId = id;
  const outcome = await sessions
    .act({ ...request, signal: controller.signal, progress: (progress: string): void => post({ id, progress }) })
    .catch((error: Error): Outcome => ({ refusal: error.message }));
  inFlight.delete(id);
  post({ id, outcome });
}

process.on('message', (message: ToWorker) => {
  if ('setup' in message) sessions = new ShellSessions(message.setup, () => post({ idle: lastId }));
  else if ('cancel' in message) inFlight.get(message.cancel)?.abort();
  else void serve(message);
});

process.on('disconnect', () => {
  sessions.closeAll();
  // A plain exit would wait for node-pty's threads.
  process.kill(process.pid, 'SIGKILL');
});

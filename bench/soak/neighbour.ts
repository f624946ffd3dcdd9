// The caller that must not be hurt. It is a process of its own, so that the hog's client cannot delay it.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, overHttp } from '../client.ts';

export interface NeighbourReport {
  echoMs: number[];
  failures: string[];
}

const SCRIPT = 'set n [expr {[info exists n] ? $n + 1 : 0}]; mcp::call echo {text served}';
const [port, token] = process.argv.slice(2);
const call = overHttp(Number(port), token);
let isRunning = false;

async function work(): Promise<NeighbourReport> {
  const report: NeighbourReport = { echoMs: [], failures: [] };
  const repeat = async (name: string, args: object, pauseMs: number): Promise<void> => {
    do {
      const began = performance.now();
      await expect(call(name, args), /^served/).catch((error: Error) =>
        report.failures.push(`${name}: ${error.message}`),
      );
      if (name === 'echo') report.echoMs.push(performance.now() - began);
      await sleep(pauseMs);
    } while (isRunning);
  };
  await Promise.all([
    repeat('echo', { text: 'served' }, 2),
    repeat('bin__tcl_execute', { script: SCRIPT, session: 'kept' }, 100),
    repeat('shell_run', { command: 'echo served' }, 100),
  ]);
  return report;
}

process.on('message', (shouldRun: boolean) => {
  isRunning = shouldRun;
  if (shouldRun) void work().then((report) => process.send?.(report));
});

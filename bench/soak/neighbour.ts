// The caller that must not be hurt. It is a process of its own, so that the hog's client cannot delay it.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, overHttp } from '../client.ts';
import { OAuthClient } from '../oauth.ts';

export interface NeighbourReport {
  echoMs: number[];
  failures: string[];
}

const SCRIPT = 'set n [expr {[info exists n] ? $n + 1 : 0}]; mcp::call echo {text served}';
const [port, token] = process.argv.slice(2);
const call = overHttp(Number(port), token);
const oauth = new OAuthClient(Number(port));
let isRunning = false;

async function connectAndLeave(): Promise<void> {
  const tokens = await oauth.refresh(await oauth.signIn(token as string));
  await oauth.expectAccepted(tokens);
  await oauth.revoke(tokens.refresh_token);
}

async function work(): Promise<NeighbourReport> {
  const report: NeighbourReport = { echoMs: [], failures: [] };
  const repeat = async (name: string, job: () => Promise<void>, pauseMs: number): Promise<void> => {
    do {
      const began = performance.now();
      await job().catch((error: Error) => report.failures.push(`${name}: ${error.message}`));
      if (name === 'echo') report.echoMs.push(performance.now() - began);
      await sleep(pauseMs);
    } while (isRunning);
  };
  const repeatCall = (name: string, args: object, pauseMs: number): Promise<void> =>
    repeat(name, () => expect(call(name, args), /^served/), pauseMs);
  await Promise.all([
    repeatCall('echo', { text: 'served' }, 2),
    repeatCall('bin__tcl_execute', { script: SCRIPT, session: 'kept' }, 100),
    repeatCall('shell_run', { command: 'echo served' }, 100),
    repeat('OAuth', connectAndLeave, 100),
  ]);
  return report;
}

process.on('message', (shouldRun: boolean) => {
  isRunning = shouldRun;
  if (shouldRun) void work().then((report) => process.send?.(report));
});

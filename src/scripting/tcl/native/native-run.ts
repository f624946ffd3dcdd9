import type { MaybePromise } from '../../../base/waiting.ts';
import type { HostAnswer, Image, Job, JobResult, StopReason } from '../../engine/job.ts';
import type { LiveRun } from '../../engine/live-run.ts';
import { Printout } from '../../engine/printout.ts';
import { OUT_OF_MEMORY, Stop } from '../../engine/stop.ts';
import { errorCodeOf } from '../commands/error-code.ts';
import { HELD_VARIABLE, JsonCommands } from '../commands/json.ts';
import { formatList } from '../commands/lists.ts';
import { answerLocally, isLocal } from '../commands/local.ts';
import { scriptValue } from '../commands/media.ts';
import { unrunEvents } from '../unrun-events.ts';
import { answerData } from './native-data.ts';
import type { Tclsh } from './tclsh.ts';

/** Memory is watched rather than capped, because a cap would pass to the programs that a trusted script starts. */
const WATCH_EVERY_MS = 10;

/** Runs one job in a tclsh, held to the same limits as one in the sandbox. */
export function runInTclsh(tclsh: Tclsh, job: Job, live: LiveRun, resolve: (result: JobResult) => void): void {
  const { outputBytes, memoryBytes, requestBytes } = live.limits;
  const printout = new Printout(outputBytes);
  const json = new JsonCommands();
  const work = live.context.child({});
  let hostBytes = 0;
  let image: Image | undefined;
  /** The end of stderr, which tells whether a crash was for lack of memory. */
  let lastStderr = '';

  const finish = (result: JobResult): void => {
    tclsh.receiver = undefined;
    clearInterval(watchTimer);
    work.cancel();
    live.printed(printout.take());
    resolve(result);
  };
  const stop = (reason: StopReason, detail?: string): void => finish({ kind: 'stopped', reason, detail });
  const reserveHost = (bytes: number): void => {
    hostBytes = Math.max(hostBytes, bytes);
    const { residentBytes } = tclsh;
    if (residentBytes > memoryBytes) throw new Stop('memory');
    const refused = live.reserve(residentBytes + hostBytes);
    if (refused) throw new Stop('budget', refused.detail);
  };
  const orStop = async (task: () => unknown): Promise<void> => {
    try {
      await task();
    } catch (thrown) {
      if (tclsh.receiver === receiver) stop((thrown as Stop).reason ?? 'crash', (thrown as Stop).detail);
    }
  };
  const answerTo = (words: string[]): MaybePromise<HostAnswer> => {
    if (!isLocal(words)) return live.askAndWait(words);
    if (words[0] === 'DATA') return answerData(words, work, memoryBytes);
    return answerLocally(words, json, { reserveHost, reserveHeap() {}, check() {} });
  };
  const ask = async (words: string[]): Promise<void> => {
    const answer = await answerTo(words);
    if (tclsh.receiver !== receiver) return;
    if (live.passedLimit) finish(live.passedLimit);
    else tclsh.send([answer.failed ? errorCodeOf(answer, words[0]) : '', answer.text]);
  };
  const watchTimer = setInterval(() => {
    live.printed(printout.take());
    const { stopped } = live;
    if (stopped) finish(stopped);
    else void orStop(() => reserveHost(0));
  }, WATCH_EVERY_MS);

  const receiver: Tclsh['receiver'] = {
    printed(toStderr: boolean, bytes: Buffer): void {
      if (toStderr) lastStderr = (lastStderr + bytes.toString('latin1')).slice(-200);
      void orStop(() => printout.add(toStderr, bytes));
    },
    message(kind: string, words: string[]): void {
      // `detail` is an error's stack trace, the status given to `exit`, or after a value the number of scheduled scripts.
      const [text = '', detail = '', line] = words;
      if (kind === 'ask') void orStop(() => ask(words));
      else if (kind === 'checkpoint') image = Buffer.from(text);
      else if (kind === 'stopped') stop(text === 'exit' ? 'exit' : 'output', detail);
      else if (kind === 'value') finish({ ...scriptValue(text), image, remarks: unrunEvents(detail) });
      else if (Buffer.byteLength(text) > printout.room) stop('output');
      else finish({ kind: 'error', message: text, trace: detail, line: Number(line), image });
    },
    died(how: string): void {
      if (how === 'SIGSEGV') stop('stack');
      else stop(OUT_OF_MEMORY.test(lastStderr) ? 'memory' : 'crash', how);
    },
  };
  tclsh.receiver = receiver;
  const variables = (job.program.variables ?? []).map((pair) => formatList(pair.filter((word) => word !== undefined)));
  // The document that an earlier job of the session gave to `json` is gone.
  if (job.session) variables.push(HELD_VARIABLE);
  tclsh.send([job.program.script, formatList(variables), String(Math.max(outputBytes, requestBytes))]);
}

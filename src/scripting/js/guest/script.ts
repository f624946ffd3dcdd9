// One script's life: it ends when its function has returned and what it still needs has finished.
import { FIRST_FILE_NAME, HOST } from '../protocol.ts';
import { forgetLastExpression, last, lastExpression } from './ending.ts';
import { describeError } from './errors.ts';
import { define, host, isHandled } from './host.ts';
import { toLogText } from './inspect.ts';
import { replace, valueIn } from './json.ts';
import { outputOf } from './output.ts';
import { installRaces, isLostTimeLimit } from './races.ts';
import { forgetResources } from './results.ts';
import { remarkOnStranded, strand } from './stranded.ts';
import { dropTimers, needsTimers, remarkOnTimers, takeDueTimer, untilNextTimer } from './timers.ts';
import { dropCalls, hasCalls, hasRemark, needsCalls, remarkOnUnheardCalls } from './tools.ts';

const NEVER_SETTLES =
  'The script waits for a promise that can never settle, as no tool call or timer is pending. ' +
  'Look for a new Promise that is never resolved.';

const UNHANDLED = 'A promise that nothing awaits has failed. ';

const NOT_SESSIONS = " The calls and timers of a session's earlier scripts ended with those.";

let fileName = FIRST_FILE_NAME;
let state: 'running' | 'returned' | 'threw' = 'running';
/** What it returned or threw. */
let ending: unknown;
/** The reason of each rejected promise that has no handler yet. */
let unhandled: Map<unknown, unknown> | undefined;
/** The reason of each promise that was rejected after it had lost a race. */
let failedLosers: Map<Promise<unknown>, unknown> | undefined;
/** Whether the present callbacks follow from a time limit that had lost its race. Its rejection drops no work. */
let isAfterTimeLimit = false;

function returned(value: unknown): void {
  if (state !== 'running') return;
  state = 'returned';
  ending = value;
}

function threw(error: unknown): void {
  if (state === 'threw') return;
  state = 'threw';
  ending = error;
}

function runCallback(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    host(HOST.involve);
    threw(error);
  }
}

/** For each script of a session but the first. The one before may have been left with calls and timers. */
export function prepare(name: string): void {
  strand(() => [...dropCalls(), ...dropTimers()]);
  state = 'running';
  unhandled = undefined;
  failedLosers = undefined;
  fileName = name;
  forgetLastExpression();
  forgetResources();
}

export function setArguments(kind: number, json: string): void {
  define(globalThis, { args: valueIn(kind, json) });
}

export function follow(script: Promise<unknown>, isExpression: number): void {
  (isExpression ? script.then(last) : script).then(returned, threw);
}

export function noteRejection(promise: unknown, reason: unknown, hasHandler: number): void {
  unhandled ??= new Map();
  if (hasHandler) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

function noteFailedLoser(loser: Promise<unknown>, reason: unknown): void {
  unhandled?.delete(loser);
  failedLosers ??= new Map();
  if (!isAfterTimeLimit && !hasRemark(reason)) failedLosers.set(loser, reason);
}

function remarkOnFailedLosers(): void {
  if (failedLosers === undefined) return;
  for (const [loser, reason] of failedLosers) {
    if (isHandled(loser)) continue;
    host(HOST.remark, `Code that had lost a race has failed. ${describeError(reason, fileName).message}`);
  }
}

/** Returns false if no timer is due. */
export function fireTimer(): boolean {
  const timer = state === 'threw' ? undefined : takeDueTimer();
  isAfterTimeLimit = timer !== undefined && isLostTimeLimit(timer);
  if (timer === undefined) return false;
  const { callback, args } = timer;
  runCallback(() => callback(...args));
  return true;
}

export function refuse(error: unknown, preface: string = ''): void {
  const { message, trace, line } = describeError(error, fileName);
  host(HOST.error, preface + message, trace, String(line));
}

/** An error shows one failure, so the others are remarks. */
function remarkOnFailures(reasons: Iterable<unknown>): void {
  for (const reason of reasons) host(HOST.remark, UNHANDLED + describeError(reason, fileName).message);
}

function finish(value: unknown): void {
  if (unhandled?.size) {
    const [first, ...others] = unhandled.values();
    remarkOnFailures(others);
    refuse(first, UNHANDLED);
    return;
  }
  try {
    const { text, blocks } = outputOf(value);
    host(HOST.value, text, blocks ? JSON.stringify(blocks, replace) : '');
  } catch (error) {
    // A script that has done its work does not fail for a value that it may not have meant to give.
    if (lastExpression?.value === value) host(HOST.value, toLogText(value), '');
    else refuse(error, 'The result cannot be given as JSON. ');
  }
}

/** Tells the host how the step has ended. */
export function report(): void {
  const hasValue = ending !== undefined && lastExpression === undefined;
  if (state === 'running' || (state === 'returned' && (needsCalls() || needsTimers(hasValue)))) {
    const wakeMs = untilNextTimer();
    if (wakeMs !== undefined || hasCalls()) host(HOST.wait, wakeMs === undefined ? '' : String(wakeMs));
    else if (unhandled?.size) finish(undefined);
    else host(HOST.error, NEVER_SETTLES + (fileName === FIRST_FILE_NAME ? '' : NOT_SESSIONS), '', '0');
    return;
  }
  const outcome = ending;
  ending = undefined;
  remarkOnTimers();
  remarkOnUnheardCalls();
  remarkOnStranded();
  remarkOnFailedLosers();
  if (state === 'returned') finish(outcome);
  else {
    if (unhandled) remarkOnFailures([...unhandled.values()].filter((reason) => reason !== outcome));
    refuse(outcome);
  }
}

const enqueue = queueMicrotask;
installRaces(noteFailedLoser);
define(globalThis, {
  args: {},
  queueMicrotask: (callback: () => void): void => enqueue(() => runCallback(callback)),
});

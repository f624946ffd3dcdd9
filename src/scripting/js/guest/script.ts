// One script's life: it ends when its function has returned and what it still needs has finished.
import { FIRST_FILE_NAME, HOST } from '../protocol.ts';
import { describeError } from './errors.ts';
import { define, host } from './host.ts';
import { toText, valueIn } from './json.ts';
import { abandonTimers, dropTimers, neededTimers, takeDueTimer, untilNextTimer } from './timers.ts';
import { abandonAllCalls, abandonCall, dropCalls, neededCalls, pendingCalls } from './tools.ts';

const NEVER_SETTLES =
  'The script waits for a promise that can never settle, as no tool call or timer is pending. ' +
  'Look for a new Promise that is never resolved.';

const NOT_SESSIONS = " The calls and timers of a session's earlier scripts ended with those.";

let fileName = FIRST_FILE_NAME;
/** Whether the present callbacks follow from a timer, and not from an answer. */
let isInTimer = false;
let state: 'running' | 'returned' | 'threw' = 'running';
/** What it returned or threw. */
let ending: unknown;
/** The reason of each rejected promise that has no handler yet. */
let unhandled: Map<unknown, unknown> | undefined;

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
    threw(error);
  }
}

/** For each script of a session but the first. The one before may have been left with calls and timers. */
export function prepare(name: string): void {
  dropCalls();
  dropTimers();
  state = 'running';
  unhandled = undefined;
  fileName = name;
}

export function setArguments(kind: number, json: string): void {
  define(globalThis, { args: valueIn(kind, json) });
}

export function start(body: () => Promise<unknown>): void {
  body().then(returned, threw);
}

export function noteRejection(promise: unknown, reason: unknown, isHandled: number): void {
  unhandled ??= new Map();
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

/** Returns false if no timer is due. */
export function fireTimer(): boolean {
  const callback = state === 'threw' ? undefined : takeDueTimer();
  isInTimer = callback !== undefined;
  if (callback) runCallback(callback);
  return isInTimer;
}

export function refuse(error: unknown, preface: string = ''): void {
  const { message, trace, line } = describeError(error, fileName);
  host(HOST.error, preface + message, trace, String(line));
}

function finish(value: unknown): void {
  if (unhandled?.size) {
    refuse(unhandled.values().next().value, 'A promise that nothing awaits has failed. ');
    return;
  }
  let text: string;
  try {
    text = value === undefined ? '' : toText(value);
  } catch (error) {
    refuse(error, 'The result cannot be given as JSON. ');
    return;
  }
  if (neededTimers() > 0) host(HOST.remark, 'The script returned before its timers had fired, so they never will.');
  if (pendingCalls() > 0) host(HOST.remark, 'Calls that had lost a race were cancelled, as the script has ended.');
  host(HOST.value, text);
}

/** Tells the host how the step has ended. */
export function report(): void {
  // A script that returns nothing may do all its work in callbacks, so it gets its timers.
  const needsMore = state === 'running' || neededCalls() > 0 || (ending === undefined && neededTimers() > 0);
  if (state !== 'threw' && needsMore) {
    const wakeMs = untilNextTimer();
    if (wakeMs !== undefined || pendingCalls() > 0) host(HOST.wait, wakeMs === undefined ? '' : String(wakeMs));
    else if (unhandled?.size) finish(undefined);
    else host(HOST.error, NEVER_SETTLES + (fileName === FIRST_FILE_NAME ? '' : NOT_SESSIONS), '', '0');
    return;
  }
  const last = ending;
  ending = undefined;
  if (state === 'threw') refuse(last);
  else finish(last);
}

/** The script's end does not wait for what has lost a race, so that a race against a timer works as a time limit. */
function abandonLosers(runners: unknown[]): void {
  // Work that goes on after the function has returned is all waited for, as in Node.
  if (state !== 'running') return;
  abandonTimers();
  const others = runners.filter((runner) => !abandonCall(runner));
  // A timer has beaten some function, and nothing tells which calls are that function's.
  if (isInTimer && others.length > 1) abandonAllCalls();
}

function watchRaces(name: 'race' | 'any'): void {
  const original = Promise[name] as (promises: Iterable<unknown>) => Promise<unknown>;
  define(Promise, {
    [name](this: PromiseConstructor, promises: Iterable<unknown>): Promise<unknown> {
      const runners = [...promises];
      return original.call(this, runners).finally(() => abandonLosers(runners));
    },
  });
}

export function installScript(): void {
  const enqueue = queueMicrotask;
  watchRaces('race');
  watchRaces('any');
  define(globalThis, {
    args: {},
    queueMicrotask: (callback: () => void): void => enqueue(() => runCallback(callback)),
  });
}

// One script's life: it ends when its function has returned and what it still needs has finished.
import { HOST } from '../protocol.ts';
import { describeError } from './errors.ts';
import { define, host } from './host.ts';
import { toText, valueIn } from './json.ts';
import { abandonTimers, dropTimers, neededTimers, takeDueTimer, untilNextTimer } from './timers.ts';
import { abandonCalls, dropCalls, neededCalls, pendingCalls } from './tools.ts';

const NEVER_SETTLES =
  'The script waits for a promise that can never settle, as no tool call or timer is pending. ' +
  'Look for a new Promise that is never resolved.';

let fileName = '';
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

/** A session's earlier script may have been left with calls and timers. */
export function prepare(name: string): void {
  if (fileName !== '') {
    dropCalls();
    dropTimers();
    state = 'running';
    unhandled = undefined;
  }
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
  if (callback) runCallback(callback);
  return callback !== undefined;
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
    else host(HOST.error, NEVER_SETTLES, '', '0');
    return;
  }
  const last = ending;
  ending = undefined;
  if (state === 'threw') refuse(last);
  else finish(last);
}

/** Whatever is pending when a race is decided may have lost it, so the script's end does not wait for it. */
function abandonLosers(name: 'race' | 'any'): void {
  const original = Promise[name] as (promises: Iterable<unknown>) => Promise<unknown>;
  define(Promise, {
    [name](this: PromiseConstructor, promises: Iterable<unknown>): Promise<unknown> {
      return original.call(this, promises).finally(() => {
        abandonCalls();
        abandonTimers();
      });
    },
  });
}

export function installScript(): void {
  const enqueue = queueMicrotask;
  abandonLosers('race');
  abandonLosers('any');
  define(globalThis, {
    args: {},
    queueMicrotask: (callback: () => void): void => enqueue(() => runCallback(callback)),
  });
}

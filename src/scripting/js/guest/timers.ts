// The script's timers. The host knows only when the first is due.
import { FATE, HOST } from '../protocol.ts';
import { define, host, rootsOf, type TimerWork } from './host.ts';
import { fateOfTimer } from './races.ts';

interface Timer extends TimerWork {
  id: number;
  due: number;
  /** Orders the timers that are due at the same time. */
  serial: number;
  everyMs: number | undefined;
}

/** A binary heap, with the earliest first. A timer that was cleared stays until it comes up. */
let queue: Timer[] = [];
const active: Map<number, Timer> = new Map();
let lastSerial = 0;
/** A timer fires only in a later step than it was set in, or a loop of them would keep calls from starting. */
let lastSerialOfEarlierSteps = 0;

const isBefore = (one: Timer, other: Timer): boolean =>
  one.due < other.due || (one.due === other.due && one.serial < other.serial);

const isWanted = (fate: number): boolean => fate === FATE.needed || fate === FATE.unawaited;

function enqueue(timer: Timer): void {
  let at = queue.length;
  for (; at > 0 && isBefore(timer, queue[(at - 1) >> 1] as Timer); at = (at - 1) >> 1) {
    queue[at] = queue[(at - 1) >> 1] as Timer;
  }
  queue[at] = timer;
}

function removeFirst(): void {
  const last = queue.pop() as Timer;
  if (queue.length === 0) return;
  let at = 0;
  for (let child = 1; child < queue.length; child = 2 * at + 1) {
    if (child + 1 < queue.length && isBefore(queue[child + 1] as Timer, queue[child] as Timer)) child++;
    if (!isBefore(queue[child] as Timer, last)) break;
    queue[at] = queue[child] as Timer;
    at = child;
  }
  queue[at] = last;
}

function first(): Timer | undefined {
  while (queue.length > 0 && !active.has((queue[0] as Timer).id)) removeFirst();
  return queue[0];
}

function set(callback: unknown, delay: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== 'function') throw new TypeError('A timer needs a function to call.');
  const delayMs = Math.max(0, Number(delay) || 0);
  if (queue.length === 0) host(HOST.involve);
  const id = ++lastSerial;
  const everyMs = repeats ? Math.max(1, delayMs) : undefined;
  const due = performance.now() + delayMs;
  const timer: Timer = { id, due, serial: id, everyMs, callback: callback as Timer['callback'], args };
  active.set(id, timer);
  enqueue(timer);
  return id;
}

function clear(id: number): void {
  active.delete(id);
}

/** Whether any timer has work to do that has not lost a race. A value waits only for a timeout that is awaited. */
export function needsTimers(hasValue: boolean): boolean {
  if (active.size === 0) return false;
  for (const timer of active.values()) {
    const fate = fateOfTimer(timer);
    if (hasValue ? fate === FATE.needed && timer.everyMs === undefined : isWanted(fate)) return true;
  }
  return false;
}

/** A timer that was only a race's time limit drops no work, and gets no remark. */
export function remarkOnTimers(): void {
  if (active.size === 0) return;
  for (const timer of active.values()) {
    const fate = fateOfTimer(timer);
    const kind = timer.everyMs === undefined ? 'A timer' : 'An interval';
    if (isWanted(fate)) host(HOST.remark, `${kind} was still set when the script ended, and was cancelled.`);
    if (fate === FATE.lostWithWork) {
      host(HOST.remark, `${kind} had lost a race and was cancelled, so the code that waited for it did not run.`);
    }
  }
}

/** Returns the timers, in the form that the host can follow. */
export function dropTimers(): unknown[] {
  const dropped = [...active.values()].map(rootsOf);
  queue = [];
  active.clear();
  return dropped;
}

/** Call it at the end of a step. */
export function untilNextTimer(): number | undefined {
  if (queue.length === 0) return undefined;
  lastSerialOfEarlierSteps = lastSerial;
  const timer = first();
  return timer && Math.max(0, timer.due - performance.now());
}

export function takeDueTimer(): Timer | undefined {
  const timer = queue.length === 0 ? undefined : first();
  if (timer === undefined || timer.serial > lastSerialOfEarlierSteps || timer.due > performance.now()) return undefined;
  removeFirst();
  if (timer.everyMs === undefined) clear(timer.id);
  else enqueue({ ...timer, due: performance.now() + timer.everyMs, serial: ++lastSerial });
  return timer;
}

const now = performance.now.bind(performance);

define(globalThis, {
  performance: {
    now,
    get timeOrigin(): number {
      return Math.round(Date.now() - now());
    },
  },
  setTimeout: (callback: unknown, delay?: unknown, ...args: unknown[]): number => set(callback, delay, args, false),
  setInterval: (callback: unknown, delay?: unknown, ...args: unknown[]): number => set(callback, delay, args, true),
  clearTimeout: clear,
  clearInterval: clear,
});

// Keeps the process small. The work starts only after the first few hundred calls, or the first large messages.
import { builtFile } from '../base/product.ts';
import type { Budget } from '../core/budget.ts';

const CHECK_EVERY_CALLS = 256;
const ENOUGH_YOUNG_BYTES = 8 * 2 ** 20;
const TICK_MS = 5500;
/** The first reply need not wait for malloc to be tuned. */
const AFTER_START_MS = 20;

/** V8 lets garbage grow far past what is live. Garbage is collected once the process holds this much more than the budget. */
const MAX_UNACCOUNTED_BYTES = 110 * 2 ** 20;
/** A forced collection stops everything for a moment, so at least this much must have come or gone since the last. */
const MIN_TURNOVER_BYTES = 24 * 2 ** 20;

let turnover = 0;
let collectNow: (() => void) | undefined;
let calls = 0;
let mayGrow = true;
let idleTimer: NodeJS.Timeout | undefined;

function allowGrowth(allowed: boolean): void {
  if (allowed !== mayGrow) {
    process.getBuiltinModule('node:v8').setFlagsFromString(`--semi-space-growth-factor=${allowed ? 2 : 1}`);
  }
  mayGrow = allowed;
}

/**
 * Under load, V8's space for new objects grows to 32 MB, though 8 MB is as fast. The maximum cannot be changed once
 * Node has started, so growth is switched off instead.
 */
function limitYoungSpace(): void {
  const young = process
    .getBuiltinModule('node:v8')
    .getHeapSpaceStatistics()
    .find(({ space_name }) => space_name === 'new_space');
  allowGrowth((young?.space_size ?? 0) < ENOUGH_YOUNG_BYTES);
}

/** V8 collects only as it allocates, so an idle server would keep its garbage. The inspector opens no port here. */
function collectGarbage(): void {
  if (!process.features.inspector) return;
  const { Session } = process.getBuiltinModule('node:inspector');
  const session = new Session();
  session.connect();
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
  allowGrowth(true);
}

/**
 * Has glibc give its free memory back to the system, now and as more is freed. Left to itself, glibc keeps up to 64 MB
 * for each thread, and every gap below a block that is in use. Loading the library does the work: see
 * scripts/malloc-library.ts.
 */
function returnFreedMemory(): void {
  try {
    process.dlopen({ exports: {} }, builtFile(`malloc-${process.arch}.so`));
  } catch {
    // Node always throws, and unloads the library, on finding that it is no addon. With another libc it never loads.
  }
}

function collectWhenIdle(): NodeJS.Timeout {
  let callsAtLastTick = calls;
  let idleTicks = 0;
  return setInterval(() => {
    const newCalls = calls - callsAtLastTick;
    callsAtLastTick = calls;
    idleTicks = newCalls === 0 ? idleTicks + 1 : 0;
    if (newCalls < CHECK_EVERY_CALLS) returnFreedMemory();
    if (idleTicks === 1) collectGarbage();
    // By the tick after a collection, V8 has freed its buffers and idle workers have stopped.
    if (idleTicks < 2) return;
    clearInterval(idleTimer);
    idleTimer = undefined;
  }, TICK_MS).unref();
}

/** Call this once for each tool call. */
export function noteCallForHeap(): void {
  calls++;
  if (calls % CHECK_EVERY_CALLS !== 0) return;
  if (mayGrow) limitYoungSpace();
  idleTimer ??= collectWhenIdle();
}

function loadCollector(): () => void {
  const v8 = process.getBuiltinModule('node:v8');
  v8.setFlagsFromString('--expose-gc');
  return process.getBuiltinModule('node:vm').runInNewContext('gc');
}

/** Keeps the process within the memory budget, which counts only what is live. */
export function collectWithin({ memory, turnover: turnovers }: Budget): void {
  setTimeout(returnFreedMemory, AFTER_START_MS).unref();
  turnovers.add((bytes) => {
    turnover += bytes;
    if (turnover < MIN_TURNOVER_BYTES) return;
    turnover = 0;
    calls++;
    if (mayGrow) limitYoungSpace();
    idleTimer ??= collectWhenIdle();
    if (process.memoryUsage.rss() < memory.capacity + MAX_UNACCOUNTED_BYTES) return;
    collectNow ??= loadCollector();
    collectNow();
  });
}

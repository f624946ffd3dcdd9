// Keeps V8's heap small. This starts only after the first few hundred calls.

const CHECK_EVERY_CALLS = 256;
const ENOUGH_YOUNG_BYTES = 8 * 2 ** 20;
const IDLE_MS = 5500;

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
 * Under load, V8's space for new objects grows to 32 MB, though 8 MB is as fast. Its maximum cannot be changed once
 * Node has started, so its growth is switched off instead.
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

function collectWhenIdle(): NodeJS.Timeout {
  let callsAtLastTick = calls;
  return setInterval(() => {
    if (callsAtLastTick === calls) {
      clearInterval(idleTimer);
      idleTimer = undefined;
      collectGarbage();
    }
    callsAtLastTick = calls;
  }, IDLE_MS).unref();
}

/** Call this once for each tool call. */
export function noteCallForHeap(): void {
  calls++;
  if (calls % CHECK_EVERY_CALLS !== 0) return;
  if (mayGrow) limitYoungSpace();
  idleTimer ??= collectWhenIdle();
}

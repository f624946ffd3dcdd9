// Keeps V8's heap small. A server that has hardly been called does none of this.

const LOOK_EVERY_CALLS = 256;
const ENOUGH_YOUNG_BYTES = 8 * 2 ** 20;
const QUIET_MS = 5500;

let calls = 0;
let mayGrow = true;
let watch: NodeJS.Timeout | undefined;

function allowGrowth(allowed: boolean): void {
  if (allowed !== mayGrow)
    process.getBuiltinModule('node:v8').setFlagsFromString(`--semi-space-growth-factor=${allowed ? 2 : 1}`);
  mayGrow = allowed;
}

/** Under load the space for new objects grows to 32 MB, where 8 is as fast. Its limit is fixed once Node has started. */
function restrainYoungSpace(): void {
  const young = process
    .getBuiltinModule('node:v8')
    .getHeapSpaceStatistics()
    .find(({ space_name }) => space_name === 'new_space');
  allowGrowth((young?.space_size ?? 0) < ENOUGH_YOUNG_BYTES);
}

/** V8 collects only as it allocates, so an idle server would keep a burst's garbage. This session opens no port. */
function giveMemoryBack(): void {
  if (!process.features.inspector) return;
  const session = new (process.getBuiltinModule('node:inspector').Session)();
  session.connect();
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
  allowGrowth(true);
}

function watchForQuiet(): NodeJS.Timeout {
  let seen = calls;
  return setInterval(() => {
    if (seen === calls) {
      clearInterval(watch);
      watch = undefined;
      giveMemoryBack();
    }
    seen = calls;
  }, QUIET_MS).unref();
}

/** For each call. */
export function tendHeap(): void {
  if (++calls % LOOK_EVERY_CALLS !== 0) return;
  if (mayGrow) restrainYoungSpace();
  watch ??= watchForQuiet();
}

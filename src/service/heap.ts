const LOOK_EVERY = 256;
const ENOUGH_BYTES = 8 * 2 ** 20;

let untilLook: number = LOOK_EVERY;

/**
 * For each call. Under load V8 grows its space for new objects to 32 MB, where 8 is as fast. Its limit can be set only
 * on Node's command line, so the growth is switched off once it has gone far enough.
 */
export function restrainYoungHeap(): void {
  if (--untilLook > 0) return;
  const v8 = process.getBuiltinModule('node:v8');
  const young = v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  untilLook = (young?.space_size ?? 0) < ENOUGH_BYTES ? LOOK_EVERY : Infinity;
  if (untilLook === Infinity) v8.setFlagsFromString('--semi-space-growth-factor=1');
}

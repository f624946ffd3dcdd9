// The image of a parked script or a session holds only what differs from the fresh interpreter that it started from.
// It is a row of 32-bit words: the number of that base image, the end of the heap, and then runs. A run is the index of
// a word in memory, a count, and that many words.

export const BASE_NUMBER = 0;
export const HEAP_END = 1;
const HEADER_WORDS = 2;
/** From this many words on, one native copy is quicker than a loop. */
const LONG_RUN_WORDS = 64;
/** A larger image is shared between threads, since copying it to a worker would hold up the main thread. */
const MAX_COPIED_BYTES = 16 * 2 ** 20;

let scratch: Int32Array = new Int32Array(0);

/** Writes the runs that differ between `from` and `to` to `out`, after the words `written`. Returns the new length. */
function writeDifferences(
  memory: Int32Array,
  base: Int32Array,
  baseAt: number,
  from: number,
  to: number,
  out: Int32Array,
  written: number,
): number {
  let length = written;
  for (let at = from; at < to; at++) {
    if (memory[at] === base[at - baseAt]) continue;
    const header = length;
    out[header] = at;
    length += 2;
    do {
      out[length++] = memory[at++] as number;
    } while (at < to && memory[at] !== base[at - baseAt]);
    out[header + 1] = length - header - 2;
  }
  return length;
}

/**
 * `ranges` are the start and the end of each stretch of words that may have changed, one after the other. What lies
 * past the base image is new, so it is copied without being compared. The header is left for the caller to fill.
 */
export function collectChanges(memory: Int32Array, base: Int32Array, baseAt: number, ranges: number[]): Int32Array {
  // At worst every second word differs, and each takes three.
  if (scratch.length < 2 * base.length) scratch = new Int32Array(2 * base.length);
  const baseEnd = baseAt + base.length;
  const added: number[] = [];
  let compared = HEADER_WORDS;
  let addedWords = 0;
  for (let index = 0; index < ranges.length; index += 2) {
    const from = ranges[index] as number;
    const to = ranges[index + 1] as number;
    compared = writeDifferences(memory, base, baseAt, from, Math.min(to, baseEnd), scratch, compared);
    if (to <= baseEnd) continue;
    added.push(Math.max(from, baseEnd), to);
    addedWords += 2 + to - Math.max(from, baseEnd);
  }
  if (addedWords === 0) return scratch.slice(0, compared);

  const bytes = 4 * (compared + addedWords);
  const image = new Int32Array(bytes > MAX_COPIED_BYTES ? new SharedArrayBuffer(bytes) : new ArrayBuffer(bytes));
  image.set(scratch.subarray(0, compared));
  for (let index = 0, at = compared; index < added.length; index += 2) {
    const words = memory.subarray(added[index], added[index + 1]);
    image[at] = added[index] as number;
    image[at + 1] = words.length;
    image.set(words, at + 2);
    at += 2 + words.length;
  }
  return image;
}

/** `written` gets the address and the length of each run, in bytes. */
export function applyChanges(
  memory: Int32Array,
  image: Int32Array,
  written: (address: number, length: number) => void,
): void {
  for (let at = HEADER_WORDS; at < image.length; ) {
    const start = image[at] as number;
    const count = image[at + 1] as number;
    at += 2;
    if (count >= LONG_RUN_WORDS) memory.set(image.subarray(at, at + count), start);
    else for (let index = 0; index < count; index++) memory[start + index] = image[at + index] as number;
    written(4 * start, 4 * count);
    at += count;
  }
}

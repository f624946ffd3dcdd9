// The image of a parked script or a session holds only what differs from the fresh interpreter that it started from.
// It is a row of 32-bit words: the number of that base image, the end of the heap, and then runs. A run is the index of
// a word in memory, a count, and that many words.

export const BASE_NUMBER = 0;
export const HEAP_END = 1;
const HEADER_WORDS = 2;
/** Comparing four words at a time takes half as long as one at a time. */
const BLOCK_WORDS = 4;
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
  /** Where the present run's count goes, if a run is open. */
  let countAt = 0;
  for (let at = from, inBase = from - baseAt; at < to; at += BLOCK_WORDS, inBase += BLOCK_WORDS) {
    const first = memory[at] as number;
    const second = memory[at + 1] as number;
    const third = memory[at + 2] as number;
    const fourth = memory[at + 3] as number;
    const difference =
      (first ^ (base[inBase] as number)) |
      (second ^ (base[inBase + 1] as number)) |
      (third ^ (base[inBase + 2] as number)) |
      (fourth ^ (base[inBase + 3] as number));
    if (difference === 0) {
      countAt = 0;
      continue;
    }
    if (countAt === 0) {
      out[length] = at;
      countAt = length + 1;
      length += 2;
    }
    out[length] = first;
    out[length + 1] = second;
    out[length + 2] = third;
    out[length + 3] = fourth;
    length += BLOCK_WORDS;
    out[countAt] = length - countAt - 1;
  }
  return length;
}

/**
 * `ranges` are the start and the end of each stretch of words that may have changed, one after the other. What lies
 * past the base image is new, so it is copied without being compared. The header is left for the caller to fill.
 */
export function collectChanges(memory: Int32Array, base: Int32Array, baseAt: number, ranges: number[]): Int32Array {
  // That is more than every block and the headers of its runs could take.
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

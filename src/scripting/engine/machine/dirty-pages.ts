// Dirty-page tracking, so that restoring an interpreter copies only the pages that a script changed. The tracked build
// of the module sets one byte (a mark) for each page that it writes to. The marks start at address 0, at the far end
// of the stack. The host sets them for its own writes.

/** Most writes are a reference count here and there, so small pages leave much less to copy. */
export const PAGE_SHIFT = 7;

/** A store marks only the page where it starts, but may run up to 8 bytes into the next. Images are in blocks of 16. */
const SPILL_BYTES = 16;

const LOOPED_WORDS = 40;

export function markWritten(memory: Buffer, start: number, length: number): void {
  const lastPage = (start + length) >>> PAGE_SHIFT;
  for (let page = start >>> PAGE_SHIFT; page <= lastPage; page++) memory[page] = 1;
}

/** False if the pages that hold the marks were themselves written to, as by a stack overflow. */
export function marksAreIntact(words: Int32Array): boolean {
  const markCount = words.byteLength >>> PAGE_SHIFT;
  for (let at = markCount >>> (PAGE_SHIFT + 2); at >= 0; at--) {
    if (words[at] !== 0) return false;
  }
  return true;
}

/** The start and the end of each marked stretch between two addresses, as indexes of 32-bit words. */
export function markedRanges(memory: Buffer, words: Int32Array, from: number, to: number): number[] {
  const ranges: number[] = [];
  const end = to >>> PAGE_SHIFT;
  // A store just below `from` may have spilled, so the scan starts one page early.
  for (let page = Math.max(0, (from >>> PAGE_SHIFT) - 1); page < end; page++) {
    // Nearly all marks are clear, so they are skipped eight at a time.
    while (page % 8 === 0 && page < end && ((words[page >>> 2] as number) | (words[(page >>> 2) + 1] as number)) === 0)
      page += 8;
    if (page >= end || memory[page] === 0) continue;
    ranges.push(Math.max(page << PAGE_SHIFT, from) >>> 2);
    while (page < end && memory[page] !== 0) page++;
    ranges.push(Math.min((page << PAGE_SHIFT) + SPILL_BYTES, to) >>> 2);
  }
  return ranges;
}

/** Resets each marked page from the image, which starts at `base`, or to zero outside it. Clears the marks. */
export function restoreMarked(memory: Buffer, words: Int32Array, image: Int32Array, base: number): void {
  const markCount = memory.length >>> PAGE_SHIFT;
  const first = memory.indexOf(1);
  if (first === -1 || first >= markCount) return;
  const last = memory.lastIndexOf(1, markCount - 1);
  const ranges = markedRanges(memory, words, first << PAGE_SHIFT, Math.min((last + 2) << PAGE_SHIFT, memory.length));
  const imageStart = base / 4;
  const imageEnd = imageStart + image.length;
  const { buffer, byteOffset } = image;
  for (let index = 0; index < ranges.length; index += 2) {
    const start = ranges[index] as number;
    const end = ranges[index + 1] as number;
    const from = Math.max(start, imageStart);
    const to = Math.min(end, imageEnd);
    if (from > start || to < end) words.fill(0, start, end);
    // A view costs less to make than a subarray does, and a short copy less in a loop.
    if (to - from > LOOPED_WORDS)
      words.set(new Int32Array(buffer, byteOffset + 4 * (from - imageStart), to - from), from);
    else for (let at = from; at < to; at++) words[at] = image[at - imageStart] as number;
  }
  words.fill(0, first >>> 2, (last >>> 2) + 1);
}

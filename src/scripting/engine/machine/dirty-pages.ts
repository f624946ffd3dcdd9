// Dirty-page tracking, so that restoring an interpreter copies only the pages that a script changed. The tracked build
// of the module sets one byte (a mark) for each page that it writes to. The marks start at address 0, at the far end
// of the stack. The host sets them for its own writes.

export const PAGE_SHIFT = 10;

/** A store marks only the page where it starts, but may run this far into the next. */
const SPILL_BYTES = 8;

export function markWritten(memory: Buffer, start: number, length: number): void {
  const lastPage = (start + length) >>> PAGE_SHIFT;
  for (let page = start >>> PAGE_SHIFT; page <= lastPage; page++) memory[page] = 1;
}

/** False if the pages that hold the marks were themselves written to, as by a stack overflow. */
export function marksAreIntact(memory: Buffer): boolean {
  const markCount = memory.length >>> PAGE_SHIFT;
  for (let page = markCount >>> PAGE_SHIFT; page >= 0; page--) {
    if (memory[page] !== 0) return false;
  }
  return true;
}

/** The start and the end of each marked stretch between two addresses, as indexes of 32-bit words. */
export function markedRanges(memory: Buffer, from: number, to: number): number[] {
  const ranges: number[] = [];
  const end = to >>> PAGE_SHIFT;
  // A store at the very top of the stack may have spilled, so the scan starts one page early.
  for (let page = (from >>> PAGE_SHIFT) - 1; page < end; page++) {
    if (memory[page] === 0) continue;
    ranges.push(Math.max(page << PAGE_SHIFT, from) >>> 2);
    while (page < end && memory[page] === 1) page++;
    ranges.push(Math.min((page << PAGE_SHIFT) + SPILL_BYTES, to) >>> 2);
  }
  return ranges;
}

/** Resets each marked page from the image, which starts at `base`, or to zero outside it. Clears the marks. */
export function restoreMarked(memory: Buffer, image: Int32Array, base: number): void {
  const last = memory.lastIndexOf(1, (memory.length >>> PAGE_SHIFT) - 1);
  if (last === -1) return;
  const imageEnd = base + image.byteLength;
  for (let page = memory.indexOf(1); page <= last; page++) {
    if (memory[page] === 0) continue;
    const start = page << PAGE_SHIFT;
    // A run of marked pages is restored in one copy.
    while (page <= last && memory[page] === 1) {
      memory[page] = 0;
      page++;
    }
    const end = (page << PAGE_SHIFT) + SPILL_BYTES;
    const from = Math.max(start, base);
    const to = Math.min(end, imageEnd);
    // Buffer's own fill and subarray cost more than the copying does.
    if (from > start || to < end) Uint8Array.prototype.fill.call(memory, 0, start, end);
    if (from < to) memory.set(new Uint8Array(image.buffer, image.byteOffset + from - base, to - from), from);
  }
}

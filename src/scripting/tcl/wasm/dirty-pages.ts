// The tracked module sets one byte for each page that it writes to. Those marks lie at address 0, at the far end of
// the stack, and the host sets them for its own writes.
import type { Image } from '../../engine/job.ts';

export const PAGE_SHIFT = 10;

/** A store marks only the page where it starts. */
const SPILL_BYTES = 8;

export function markWritten(memory: Buffer, start: number, length: number): void {
  for (let page = start >>> PAGE_SHIFT; page <= (start + length) >>> PAGE_SHIFT; page++) memory[page] = 1;
}

/** Whether the marks can be believed: nothing has written over them. */
export function marksAreIntact(memory: Buffer): boolean {
  for (let page = memory.length >>> (2 * PAGE_SHIFT); page >= 0; page--) if (memory[page] !== 0) return false;
  return true;
}

/** Makes each marked page what it is in the image, which starts at `base`, and zero outside that. Clears the marks. */
export function restoreMarked(memory: Buffer, image: Image, base: number): void {
  const last = memory.lastIndexOf(1, (memory.length >>> PAGE_SHIFT) - 1);
  const imageEnd = base + image.length;
  for (let page = last === -1 ? 0 : memory.indexOf(1); page <= last; page++) {
    if (memory[page] === 0) continue;
    const start = page << PAGE_SHIFT;
    while (page <= last && memory[page] === 1) memory[page++] = 0;
    const end = (page << PAGE_SHIFT) + SPILL_BYTES;
    const [from, to] = [Math.max(start, base), Math.min(end, imageEnd)];
    // Buffer's own fill and subarray cost more than the copying does.
    if (from > start || to < end) Uint8Array.prototype.fill.call(memory, 0, start, end);
    if (from < to) memory.set(new Uint8Array(image.buffer, image.byteOffset + from - base, to - from), from);
  }
}

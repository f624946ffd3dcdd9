// The tracked module sets one byte for each page that it writes to. Those marks lie at address 0, at the far end of
// the stack, and the host sets them for its own writes.
import type { Image } from '../job.ts';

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
  const marks = memory.subarray(0, memory.length >>> PAGE_SHIFT);
  for (let first = marks.indexOf(1); first !== -1; ) {
    let next = first;
    while (marks[next] === 1) marks[next++] = 0;
    const [start, end] = [first << PAGE_SHIFT, (next << PAGE_SHIFT) + SPILL_BYTES];
    if (start < base || end > base + image.length) Uint8Array.prototype.fill.call(memory, 0, start, end);
    if (end > base && start < base + image.length)
      memory.set(image.subarray(Math.max(0, start - base), end - base), Math.max(start, base));
    first = marks.indexOf(1, next);
  }
}

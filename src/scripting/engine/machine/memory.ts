import { applyChanges, BASE_NUMBER, collectChanges, HEAP_END } from './changes.ts';
import { markedRanges, marksAreIntact, markWritten, restoreMarked } from './dirty-pages.ts';

export const WASM_PAGE_BYTES = 65536;
/** Larger than any stack frame, so a blank stretch of this size marks the end of what was used. */
export const BLANK_STACK: Buffer = Buffer.alloc(32 * 1024);

const NO_IMAGE: Int32Array = new Int32Array();

/** The memory of one sandbox. Its stack comes first, then its static data and its heap, which images hold. */
export class SandboxMemory {
  /** It is replaced whenever the memory grows. */
  bytes: Buffer;
  /** The stack lies below this address, and a base image starts at it. */
  readonly start: number;
  heapEnd: number;
  readonly #memory: WebAssembly.Memory;
  /** Whether the module marks the pages that it writes to. */
  readonly #tracked: boolean;
  #words: Int32Array;
  #base: Int32Array = NO_IMAGE;

  constructor(memory: WebAssembly.Memory, start: number, tracked: boolean) {
    this.#memory = memory;
    this.#tracked = tracked;
    this.start = start;
    this.bytes = Buffer.from(memory.buffer);
    this.#words = new Int32Array(memory.buffer);
    this.heapEnd = this.bytes.length;
  }

  /** Memory never shrinks, so this is the most that any script has used. */
  get peakBytes(): number {
    return this.bytes.length - this.start;
  }

  /** How far the heap has grown past its base image. */
  get grownBytes(): number {
    return this.heapEnd - this.start - this.#base.byteLength;
  }

  /** False once the stack has grown into the marks. */
  get isIntact(): boolean {
    return !this.#tracked || marksAreIntact(this.#words);
  }

  growTo(heapEnd: number): void {
    this.heapEnd = heapEnd;
    if (heapEnd <= this.bytes.length) return;
    this.#memory.grow(Math.ceil((heapEnd - this.bytes.length) / WASM_PAGE_BYTES));
    this.bytes = Buffer.from(this.#memory.buffer);
    this.#words = new Int32Array(this.#memory.buffer);
  }

  /** Returns the number of bytes written. */
  write(content: string | Uint8Array, at: number, room: number = this.bytes.length - at): number {
    const length =
      typeof content === 'string'
        ? this.bytes.write(content, at, room)
        : Buffer.prototype.copy.call(content, this.bytes, at);
    this.#written(at, length);
    return length;
  }

  readWord(address: number): number {
    return this.#words[address >>> 2] as number;
  }

  writeWord(address: number, word: number): void {
    this.#words[address >>> 2] = word;
    this.#written(address, 0);
  }

  /** A base image of the present state. Only the build makes one. */
  copyWhole(): Int32Array {
    return this.#words.slice(this.start / 4, this.heapEnd / 4);
  }

  /** Resets the memory to a base image, and wipes what earlier scripts left outside it. */
  reset(base: Int32Array): void {
    if (!this.isIntact) {
      this.bytes.fill(0);
      this.#base = NO_IMAGE;
    }
    const end = this.start + base.byteLength;
    const isInPlace = this.#tracked && base === this.#base;
    if (this.#tracked) restoreMarked(this.bytes, this.#words, isInPlace ? base : NO_IMAGE, this.start);
    else this.#wipeStack();
    if (!isInPlace) {
      if (this.heapEnd > end) this.bytes.fill(0, end, this.heapEnd);
      this.growTo(end);
      this.#words.set(base, this.start / 4);
    }
    this.heapEnd = end;
    this.#base = base;
  }

  /** What has changed since the last `reset`. The stack is empty between steps, so it is left out. */
  snapshot(baseNumber: number): Int32Array {
    const { start, heapEnd } = this;
    const ranges = this.#tracked ? markedRanges(this.bytes, this.#words, start, heapEnd) : [start / 4, heapEnd / 4];
    const image = collectChanges(this.#words, this.#base, start / 4, ranges);
    image[BASE_NUMBER] = baseNumber;
    image[HEAP_END] = heapEnd;
    return image;
  }

  /** The memory must just have been reset to the image's base. */
  apply(image: Int32Array): void {
    this.growTo(image[HEAP_END] as number);
    applyChanges(this.#words, image, this.#written);
  }

  readonly #written = (address: number, length: number): void => {
    if (this.#tracked) markWritten(this.bytes, address, length);
  };

  #wipeStack(): void {
    const { bytes } = this;
    const step = BLANK_STACK.length;
    for (let top = this.start; top > 0 && BLANK_STACK.compare(bytes, top - step, top) !== 0; top -= step) {
      bytes.fill(0, top - step, top);
    }
  }
}

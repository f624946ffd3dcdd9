// A sandbox's memory, from address 0 up: the stack, the static data and the heap, and then a work area, which
// has a copy of the base image and room for a new image.
//
// The tracked build of a module sets one byte, a mark, for each page that it writes to, so that only those pages need
// restoring. The marks start at address 0, at the far end of the stack. The host sets them for its own writes.
//
// The image of a parked script or a session holds only what differs from the base image that the script started from.
// An image is a row of 32-bit words: the number of its base image, the end of the heap, and then runs. A run is the
// index of a word in memory, a count, and that many words.
import { loadPagesModule } from './files.ts';

export const WASM_PAGE_BYTES = 65536;
/** Most writes are a reference count here and there, so small pages leave much less to copy. */
export const PAGE_SHIFT = 7;
/** Larger than any stack frame, so a blank stretch of this size marks the end of what was used. */
export const BLANK_STACK: Buffer = Buffer.alloc(32 * 1024);

export const BASE_NUMBER = 0;
const HEAP_END = 1;
const HEADER_WORDS = 2;
/** Keeps what spills over the heap's end away from the copy of the base image, and from the zeros below it. */
const GAP_BYTES = 1024;
/** From this many words on, one native copy is quicker than a loop. */
const LONG_RUN_WORDS = 64;
/** A larger image is shared between threads, since copying it to a worker would hold up the main thread. */
const MAX_COPIED_BYTES = 16 * 2 ** 20;
/** How much larger than an image its buffer may be. */
const MAX_SLACK_BYTES = 1024;
const NO_IMAGE: Int32Array = new Int32Array();

/** What scripts/wasm/pages.ts exports. `copy` is the address of the base image's copy. */
interface PageLoops {
  /** Gives the first marked page from `page` on, or `end`. */
  nextMarked(page: number, end: number): number;
  /** Makes each marked page fresh, and clears its mark. */
  restore(page: number, end: number, start: number, baseBytes: number, copy: number): void;
  /** Writes the runs that are not fresh to `out`, and gives the address where they end. */
  collect(
    page: number,
    end: number,
    start: number,
    baseBytes: number,
    copy: number,
    out: number,
    tracked: number,
  ): number;
}

export class SandboxMemory {
  /** The buffer of an image that nothing needs any more. Allocating one costs as much as filling it. */
  spare: ArrayBufferLike | undefined;
  /** All but the work area. The buffer is replaced whenever the memory grows. */
  bytes: Buffer;
  /** The stack lies below this address, and a base image starts at it. */
  readonly start: number;
  heapEnd: number;
  readonly #memory: WebAssembly.Memory;
  readonly #loops: PageLoops;
  /** Whether the module marks the pages that it writes to. */
  readonly #tracked: boolean;
  #words: Int32Array;
  #base: Int32Array = NO_IMAGE;
  /** The base image of which the work area has a copy. */
  #copied: Int32Array = NO_IMAGE;

  constructor(memory: WebAssembly.Memory, start: number, tracked: boolean) {
    this.#memory = memory;
    this.#loops = new WebAssembly.Instance(loadPagesModule(), { env: { memory } }).exports as unknown as PageLoops;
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

  /** False once the pages that hold the marks were themselves written to, as by a stack overflow. */
  get isIntact(): boolean {
    const pagesOfMarks = (this.#pageCount >>> PAGE_SHIFT) + 1;
    return !this.#tracked || this.#loops.nextMarked(0, pagesOfMarks) === pagesOfMarks;
  }

  growTo(heapEnd: number): void {
    this.heapEnd = heapEnd;
    if (heapEnd <= this.bytes.length) return;
    this.#dropCopy();
    const length = WASM_PAGE_BYTES * Math.ceil(heapEnd / WASM_PAGE_BYTES);
    this.#extendTo(length);
    this.bytes = Buffer.from(this.#memory.buffer, 0, length);
  }

  /** Returns the number of bytes written. */
  write(content: string | Uint8Array, at: number, room: number = this.bytes.length - at): number {
    const length =
      typeof content === 'string'
        ? this.bytes.write(content, at, room)
        : Buffer.prototype.copy.call(content, this.bytes, at);
    this.#mark(at, length);
    return length;
  }

  readWord(address: number): number {
    return this.#words[address >>> 2] as number;
  }

  writeWord(address: number, word: number): void {
    this.#words[address >>> 2] = word;
    this.#mark(address, 0);
  }

  /** A base image of the present state. Only the build makes one. */
  copyWhole(): Int32Array {
    return this.#words.slice(this.start / 4, this.heapEnd / 4);
  }

  /** Resets the memory to a base image, and wipes what earlier scripts left outside it. */
  reset(base: Int32Array): void {
    if (this.#tracked) this.#restoreMarked();
    else this.#wipeStack();
    const end = this.start + base.byteLength;
    if (!this.#tracked || base !== this.#base) {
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
    const baseBytes = this.#base.byteLength;
    // Without marks, the heap past the base image may be large, and is copied without being compared.
    const comparedEnd = this.#tracked ? heapEnd : start + baseBytes;
    const out = this.#copyAt + baseBytes;
    this.#extendTo(out + GAP_BYTES + comparedEnd - start);
    this.#copyBase();
    // A store just below `start` may have spilled, so the scan starts one page early.
    const [page, endPage] = [(start >>> PAGE_SHIFT) - 1, comparedEnd >>> PAGE_SHIFT];
    const runsAt = out + 4 * HEADER_WORDS;
    const outEnd = this.#loops.collect(page, endPage, start, baseBytes, this.#copyAt, runsAt, Number(this.#tracked));
    const image = this.#withRest(out / 4, outEnd >>> 2, comparedEnd / 4);
    this.#words.fill(0, out / 4, outEnd >>> 2);
    // Without marks, nothing would tell if a fault in the interpreter changed the copy.
    if (!this.#tracked) this.#dropCopy();
    image[BASE_NUMBER] = baseNumber;
    image[HEAP_END] = heapEnd;
    return image;
  }

  /** The memory must just have been reset to the image's base. */
  apply(image: Int32Array): void {
    this.growTo(image[HEAP_END] as number);
    const words = this.#words;
    for (let at = HEADER_WORDS; at < image.length; ) {
      const start = image[at] as number;
      const count = image[at + 1] as number;
      at += 2;
      if (count >= LONG_RUN_WORDS) words.set(image.subarray(at, at + count), start);
      else for (let index = 0; index < count; index++) words[start + index] = image[at + index] as number;
      this.#mark(4 * start, 4 * count);
      at += count;
    }
  }

  get #pageCount(): number {
    return this.#words.length >>> (PAGE_SHIFT - 2);
  }

  get #copyAt(): number {
    return this.bytes.length + GAP_BYTES;
  }

  #extendTo(end: number): void {
    const missing = end - this.#words.byteLength;
    if (missing <= 0) return;
    const { length } = this.bytes;
    this.#memory.grow(Math.ceil(missing / WASM_PAGE_BYTES));
    this.bytes = Buffer.from(this.#memory.buffer, 0, length);
    this.#words = new Int32Array(this.#memory.buffer);
  }

  #copyBase(): void {
    if (this.#copied === this.#base) return;
    this.#dropCopy();
    this.#extendTo(this.#copyAt + this.#base.byteLength);
    this.#words.set(this.#base, this.#copyAt / 4);
    this.#copied = this.#base;
  }

  #dropCopy(): void {
    this.#words.fill(0, this.#copyAt / 4, this.#copyAt / 4 + this.#copied.length);
    this.#copied = NO_IMAGE;
  }

  /** The words from `from` to `to`, and then the heap from `rest` on as one more run. */
  #withRest(from: number, to: number, rest: number): Int32Array {
    const restLength = this.heapEnd / 4 - rest;
    const image = this.#newImage(to - from + (restLength === 0 ? 0 : 2 + restLength));
    image.set(this.#words.subarray(from, to));
    if (restLength === 0) return image;
    image.set([rest, restLength], to - from);
    image.set(this.#words.subarray(rest, rest + restLength), to - from + 2);
    return image;
  }

  #newImage(length: number): Int32Array {
    const { spare } = this;
    const bytes = 4 * length;
    this.spare = undefined;
    if (spare && spare.byteLength >= bytes && spare.byteLength <= bytes + MAX_SLACK_BYTES) {
      return new Int32Array(spare, 0, length);
    }
    return new Int32Array(bytes > MAX_COPIED_BYTES ? new SharedArrayBuffer(bytes) : new ArrayBuffer(bytes));
  }

  #mark(address: number, length: number): void {
    if (!this.#tracked) return;
    const lastPage = (address + length) >>> PAGE_SHIFT;
    for (let page = address >>> PAGE_SHIFT; page <= lastPage; page++) this.bytes[page] = 1;
  }

  #restoreMarked(): void {
    // A copy or a fill may mark one page more than it writes to.
    const endPage = (this.bytes.length >>> PAGE_SHIFT) + 2;
    const hasStrayed = this.#loops.nextMarked(endPage, this.#pageCount) < this.#pageCount;
    if (hasStrayed || !this.isIntact) {
      this.#words.fill(0);
      this.#base = NO_IMAGE;
      this.#copied = NO_IMAGE;
    }
    this.#copyBase();
    // `indexOf` is the quicker way over the marks of the unused stack.
    const first = this.bytes.indexOf(1);
    if (first !== -1) this.#loops.restore(first, endPage, this.start, this.#base.byteLength, this.#copyAt);
  }

  #wipeStack(): void {
    const { bytes } = this;
    const step = BLANK_STACK.length;
    for (let top = this.start; top > 0 && BLANK_STACK.compare(bytes, top - step, top) !== 0; top -= step) {
      bytes.fill(0, top - step, top);
    }
  }
}

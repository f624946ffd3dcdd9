// The only file that calls the WebAssembly module (see platform/host.h). Pointers into its memory never leave it.
import type { Answer, Evaluation, Image, Variables } from '../../engine/job.ts';
import { OUT_OF_MEMORY, Stop } from '../../engine/stop.ts';
import { marksAreIntact, markWritten, restoreMarked } from './dirty-pages.ts';
import type { TclStdlib } from './stdlib.ts';

/** Enforces a running script's limits, and serves its output and requests. Each method may throw a `Stop`. */
export interface Supervisor {
  readonly maxMemoryBytes: number;
  readonly maxTextBytes: number;
  /** Called every few tenths of a millisecond while the script computes. */
  check(): void;
  sleep(milliseconds: number): void;
  /** The bytes are valid only during the call. */
  print(toStderr: boolean, bytes: Buffer): void;
  /** Answers a command that the host implements, such as `json` or a tool call. */
  ask(words: string[]): Answer;
  /** Called before the interpreter's heap grows to this size. */
  reserveHeap?(bytes: number): void;
}

interface Exports {
  memory: WebAssembly.Memory;
  fuel: WebAssembly.Global;
  __stack_pointer: WebAssembly.Global;
  _initialize(): void;
  boot(): void;
  heapEnd(): number;
  allocate(length: number): number;
  seed(value: number): void;
  bind(name: number, nameLength: number, value: number, valueLength: number): void;
  evaluate(block: number, length: number): number;
}

const PAGE_BYTES = 65536;
/** The module counts its fuel down as it computes. At zero it calls `refuel`, which checks the limits. */
const FUEL_RATION = 20_000;
/** A larger image is shared between threads, since copying it to a worker would hold up the main thread. */
const MAX_COPIED_IMAGE_BYTES = 8 * 2 ** 20;
const MAX_SEED = 0x7ffffffe;
/** What `fileSize` returns in place of a size. */
const MISSING = -1;
const FOLDER = -2;
/** Larger than any of Tcl's stack frames, so a blank stretch of this size marks the end of what was used. */
const BLANK_STACK: Buffer = Buffer.alloc(32 * 1024);

const EMPTY_IMAGE: Image = new Uint8Array();

/** A large image is shared, so that passing it between threads copies nothing. */
function newImage(length: number): Image {
  return length > MAX_COPIED_IMAGE_BYTES ? new Uint8Array(new SharedArrayBuffer(length)) : new Uint8Array(length);
}

/** One instance of the Tcl module. Each script starts from an image, which is a snapshot of its memory. */
export class Interpreter {
  readonly #exports: Exports;
  readonly #stdlib: TclStdlib;
  /** The stack lies below this address, and the image starts at it. */
  readonly #base: number;
  readonly #tracked: boolean;
  /** The image that was last restored. Only the tracked build keeps it. */
  #lastImage: Image | undefined;
  #memory: Buffer;
  #usedEnd: number;
  #supervisor!: Supervisor;
  /** The text that the module has handed over: a request's words, or the script's result. */
  #received: string[] = [];
  #answer = '';

  constructor(module: WebAssembly.Module, stdlib: TclStdlib, tracked: boolean = false) {
    this.#tracked = tracked;
    this.#stdlib = stdlib;
    this.#exports = new WebAssembly.Instance(module, { host: this.#imports() }).exports as unknown as Exports;
    this.#base = this.#exports.__stack_pointer.value;
    this.#usedEnd = this.#base;
    this.#memory = Buffer.from(this.#exports.memory.buffer);
  }

  /** Memory never shrinks, so this is the most that any script has used. */
  get memoryBytes(): number {
    return this.#memory.length - this.#base;
  }

  /** For tests, which check that a script leaves no data behind. */
  get wholeMemory(): Buffer {
    return this.#memory;
  }

  /** Initialises Tcl from scratch. Only the build does this; the server restores an image instead. */
  boot(supervisor: Supervisor): void {
    this.#supervisor = supervisor;
    this.#exports._initialize();
    this.#exports.boot();
  }

  /** Copies the interpreter's state between scripts: its static data and heap. `reusable` is overwritten if it fits. */
  snapshot(reusable?: Image): Image {
    const current = this.#memory.subarray(this.#base, this.#exports.heapEnd());
    const image = reusable?.length === current.length ? reusable : newImage(current.length);
    image.set(current);
    return image;
  }

  /** Resets the memory to the image, and wipes what earlier scripts left outside it. */
  restore(image: Image): void {
    if (this.#tracked && !marksAreIntact(this.#memory)) {
      this.#memory.fill(0);
      this.#lastImage = undefined;
    }
    const end = this.#base + image.length;
    if (this.#tracked) restoreMarked(this.#memory, image === this.#lastImage ? image : EMPTY_IMAGE, this.#base);
    if (image !== this.#lastImage) {
      this.#growTo(end);
      this.#memory.set(image, this.#base);
      if (this.#usedEnd > end) this.#memory.fill(0, end, this.#usedEnd);
    }
    this.#usedEnd = end;
    if (this.#tracked) this.#lastImage = image;
    else this.#wipeStack();
  }

  #wipeStack(): void {
    const memory = this.#memory;
    const step = BLANK_STACK.length;
    for (let top = this.#base; top > 0 && BLANK_STACK.compare(memory, top - step, top) !== 0; top -= step) {
      memory.fill(0, top - step, top);
    }
  }

  /** Seeds the random numbers, which would otherwise repeat after every restore. */
  seed(): void {
    this.#exports.fuel.value = FUEL_RATION;
    this.#exports.seed(1 + Math.floor(Math.random() * MAX_SEED));
  }

  /** After this throws a `Stop`, the interpreter is usable only once it is restored. */
  evaluate(script: string, supervisor: Supervisor, variables?: Variables): Evaluation {
    const exports = this.#exports;
    const received: string[] = [];
    this.#received = received;
    this.#supervisor = supervisor;
    exports.fuel.value = FUEL_RATION;
    try {
      for (const [name, value] of variables ?? []) this.#bind(name, value);
      const length = Buffer.byteLength(script);
      const errorLine = exports.evaluate(this.#copyIn(script, length), length);
      const [text = '', trace = ''] = received.splice(0);
      if (errorLine === 0) return { kind: 'value', value: text };
      return { kind: 'error', message: text, trace, line: errorLine };
    } catch (thrown) {
      throw this.#unwind(thrown);
    }
  }

  /** Copies text into a new block of the module's memory, and returns its address. */
  #copyIn(text: string, length: number): number {
    const block = this.#exports.allocate(length);
    this.#write(text, block, length);
    return block;
  }

  /** Returns the number of bytes written. */
  #write(content: string | Uint8Array, at: number, room: number = this.#memory.length - at): number {
    const length =
      typeof content === 'string'
        ? this.#memory.write(content, at, room)
        : Buffer.prototype.copy.call(content, this.#memory, at);
    if (this.#tracked) markWritten(this.#memory, at, length);
    return length;
  }

  #bind(name: string, value: string | undefined): void {
    const nameLength = Buffer.byteLength(name);
    const valueLength = Buffer.byteLength(value ?? '');
    const namePointer = this.#copyIn(name, nameLength);
    const valuePointer = value === undefined ? 0 : this.#copyIn(value, valueLength);
    this.#exports.bind(namePointer, nameLength, valuePointer, valueLength);
  }

  /** Resets the module's stack after an exception, and converts the exception to a `Stop`. */
  #unwind(thrown: unknown): Stop {
    const pointer = this.#exports.__stack_pointer;
    const overflowed = pointer.value < BLANK_STACK.length;
    pointer.value = this.#base;
    if (thrown instanceof Stop) return thrown;
    // Either stack may run out first: the module's own, or the engine's.
    if (overflowed || (thrown instanceof RangeError && thrown.message.includes('call stack'))) return new Stop('stack');
    return new Stop('crash', (thrown as Error).message);
  }

  #growTo(end: number): void {
    if (end <= this.#memory.length) return;
    this.#exports.memory.grow(Math.ceil((end - this.#memory.length) / PAGE_BYTES));
    this.#memory = Buffer.from(this.#exports.memory.buffer);
  }

  #readCString(pointer: number): string {
    return this.#memory.toString('utf8', pointer, this.#memory.indexOf(0, pointer));
  }

  /** Work in the host uses no fuel, so each file look-up checks the limits itself. */
  #readPath(pointer: number): string {
    this.#supervisor.check();
    return this.#readCString(pointer);
  }

  #imports(): WebAssembly.ModuleImports {
    return {
      microseconds: (): number => (performance.timeOrigin + performance.now()) * 1000,
      sleep: (milliseconds: number): void => this.#supervisor.sleep(milliseconds),
      print: (descriptor: number, bytes: number, length: number): void =>
        this.#supervisor.print(descriptor === 2, this.#memory.subarray(bytes, bytes + length)),
      give: (bytes: number, length: number): void => {
        if (length > this.#supervisor.maxTextBytes) throw new Stop('output');
        this.#received.push(this.#memory.toString('utf8', bytes, bytes + length));
      },
      word: (bytes: number, length: number): void => {
        this.#supervisor.check();
        this.#received.push(this.#memory.toString('utf8', bytes, bytes + length));
      },
      ask: (): number => {
        const { failed, text } = this.#supervisor.ask(this.#received.splice(0));
        this.#answer = text;
        const length = Buffer.byteLength(text);
        // A negative result means failure, and still carries the length.
        return failed ? -1 - length : length;
      },
      answer: (destination: number): void => {
        this.#write(this.#answer, destination);
        this.#answer = '';
      },
      fileSize: (path: number): number => {
        const entry = this.#stdlib.find(this.#readPath(path));
        if (entry === undefined) return MISSING;
        return Array.isArray(entry) ? FOLDER : entry.size;
      },
      readFile: (path: number, destination: number): void => {
        const content = this.#stdlib.read(this.#readPath(path));
        this.#write(content, destination);
      },
      folderEntry: (path: number, index: number, destination: number, capacity: number): number => {
        const entry = this.#stdlib.find(this.#readPath(path));
        const name = Array.isArray(entry) ? entry[index] : undefined;
        return name === undefined ? 0 : this.#write(`${name}\0`, destination, capacity);
      },
      reserve: (end: number): void => {
        if (end - this.#base > this.#supervisor.maxMemoryBytes) throw new Stop('memory');
        this.#supervisor.reserveHeap?.(end - this.#base);
        this.#growTo(end);
        this.#usedEnd = Math.max(this.#usedEnd, end);
      },
      refuel: (): number => {
        this.#supervisor.check();
        return FUEL_RATION;
      },
      exit: (status: number): never => {
        throw new Stop('exit', String(status));
      },
      panic: (pointer: number): never => {
        const message = this.#readCString(pointer);
        throw new Stop(OUT_OF_MEMORY.test(message) ? 'memory' : 'crash', message);
      },
    };
  }
}

// The one file that faces the WebAssembly module (see platform/host.h). No pointer leaves it.
import type { Answer, Evaluation, Image, Variables } from '../../engine/job.ts';
import { OUT_OF_MEMORY, Stop } from '../../engine/stop.ts';
import { marksAreIntact, markWritten, restoreMarked } from './dirty-pages.ts';
import type { TclStdlib } from './stdlib.ts';

/** Whoever runs a script watches over it. Each method may throw a `Stop`. */
export interface Supervisor {
  readonly maxMemoryBytes: number;
  readonly maxTextBytes: number;
  /** Called every few tenths of a millisecond while the script computes. */
  check(): void;
  sleep(milliseconds: number): void;
  /** The bytes are valid only during the call. */
  print(toStderr: boolean, bytes: Buffer): void;
  ask(words: string[]): Answer;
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
const FUEL_RATION = 20_000;
const MAX_SEED = 0x7ffffffe;
const MISSING = -1;
const FOLDER = -2;
/** Larger than any of Tcl's stack frames, so a blank stretch of this size marks the end of what was used. */
const BLANK_STACK: Buffer = Buffer.alloc(32 * 1024);

const NOTHING: Image = new Uint8Array();

export class Interpreter {
  readonly #exports: Exports;
  readonly #library: TclStdlib;
  /** The stack lies below this address, and the image starts at it. */
  readonly #base: number;
  readonly #tracked: boolean;
  /** The image that the memory was last made into. */
  #restored: Image | undefined;
  #memory: Buffer;
  #usedEnd: number;
  #supervisor!: Supervisor;
  /** The text that the module has handed over: a request's words, or the script's result. */
  #given: string[] = [];
  #answer = '';

  constructor(module: WebAssembly.Module, library: TclStdlib, tracked: boolean = false) {
    this.#tracked = tracked;
    this.#library = library;
    this.#exports = new WebAssembly.Instance(module, { host: this.#imports() }).exports as unknown as Exports;
    this.#base = this.#usedEnd = this.#exports.__stack_pointer.value;
    this.#memory = Buffer.from(this.#exports.memory.buffer);
  }

  /** Memory never shrinks, so this is the most that any script has used. */
  get memoryBytes(): number {
    return this.#memory.length - this.#base;
  }

  /** For tests, which must see that nothing is left anywhere. */
  get wholeMemory(): Buffer {
    return this.#memory;
  }

  /** Creates Tcl from nothing. Only the build does that; everyone else restores an image. */
  boot(supervisor: Supervisor): void {
    this.#supervisor = supervisor;
    this.#exports._initialize();
    this.#exports.boot();
  }

  /** Everything that an interpreter is between two scripts: its static data and its heap. `stale` is reused if it fits. */
  snapshot(stale?: Image): Image {
    const current = this.#memory.subarray(this.#base, this.#exports.heapEnd());
    const image = stale?.length === current.length ? stale : new Uint8Array(current.length);
    image.set(current);
    return image;
  }

  /** Becomes the image, whatever happened before, and wipes what earlier scripts left outside it. */
  restore(image: Image): void {
    if (this.#tracked && !marksAreIntact(this.#memory)) {
      this.#memory.fill(0);
      this.#restored = undefined;
    }
    const end = this.#base + image.length;
    if (this.#tracked) restoreMarked(this.#memory, image === this.#restored ? image : NOTHING, this.#base);
    if (image !== this.#restored) {
      this.#growTo(end);
      this.#memory.set(image, this.#base);
      if (this.#usedEnd > end) this.#memory.fill(0, end, this.#usedEnd);
    }
    this.#usedEnd = end;
    if (this.#tracked) this.#restored = image;
    else this.#wipeStack();
  }

  #wipeStack(): void {
    const memory = this.#memory;
    const step = BLANK_STACK.length;
    for (let top = this.#base; top > 0 && BLANK_STACK.compare(memory, top - step, top) !== 0; top -= step) {
      memory.fill(0, top - step, top);
    }
  }

  /** Gives a restored interpreter random numbers of its own. */
  seed(): void {
    this.#exports.fuel.value = FUEL_RATION;
    this.#exports.seed(1 + Math.floor(Math.random() * MAX_SEED));
  }

  /** After this throws a `Stop`, the interpreter is usable only once it is restored. */
  evaluate(script: string, supervisor: Supervisor, variables?: Variables): Evaluation {
    const exports = this.#exports;
    const given: string[] = [];
    this.#given = given;
    this.#supervisor = supervisor;
    exports.fuel.value = FUEL_RATION;
    try {
      for (const [name, value] of variables ?? []) this.#bind(name, value);
      const length = Buffer.byteLength(script);
      const line = exports.evaluate(this.#block(script, length), length);
      const [text = '', trace = ''] = given.splice(0);
      return line === 0 ? { kind: 'value', value: text } : { kind: 'error', message: text, trace, line };
    } catch (thrown) {
      throw this.#unwind(thrown);
    }
  }

  #block(text: string, length: number): number {
    const block = this.#exports.allocate(length);
    this.#write(text, block, length);
    return block;
  }

  /** Gives the number of bytes that fitted. */
  #write(content: string | Uint8Array, at: number, room: number = this.#memory.length - at): number {
    const length =
      typeof content === 'string'
        ? this.#memory.write(content, at, room)
        : Buffer.prototype.copy.call(content, this.#memory, at);
    if (this.#tracked) markWritten(this.#memory, at, length);
    return length;
  }

  #bind(name: string, value: string | undefined): void {
    const [nameLength, length] = [Buffer.byteLength(name), Buffer.byteLength(value ?? '')];
    this.#exports.bind(
      this.#block(name, nameLength),
      nameLength,
      value === undefined ? 0 : this.#block(value, length),
      length,
    );
  }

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

  #cString(pointer: number): string {
    return this.#memory.toString('utf8', pointer, this.#memory.indexOf(0, pointer));
  }

  /** The host's work burns no fuel, so a look-up checks the deadline itself. */
  #path(pointer: number): string {
    this.#supervisor.check();
    return this.#cString(pointer);
  }

  #imports(): WebAssembly.ModuleImports {
    return {
      microseconds: (): number => (performance.timeOrigin + performance.now()) * 1000,
      sleep: (milliseconds: number): void => this.#supervisor.sleep(milliseconds),
      print: (descriptor: number, bytes: number, length: number): void =>
        this.#supervisor.print(descriptor === 2, this.#memory.subarray(bytes, bytes + length)),
      give: (bytes: number, length: number): void => {
        if (length > this.#supervisor.maxTextBytes) throw new Stop('output');
        this.#given.push(this.#memory.toString('utf8', bytes, bytes + length));
      },
      word: (bytes: number, length: number): void => {
        this.#supervisor.check();
        this.#given.push(this.#memory.toString('utf8', bytes, bytes + length));
      },
      ask: (): number => {
        const { failed, text } = this.#supervisor.ask(this.#given.splice(0));
        this.#answer = text;
        return failed ? -1 - Buffer.byteLength(text) : Buffer.byteLength(text);
      },
      answer: (destination: number): void => {
        this.#write(this.#answer, destination);
        this.#answer = '';
      },
      fileSize: (path: number): number => {
        const entry = this.#library.find(this.#path(path));
        return entry === undefined ? MISSING : Array.isArray(entry) ? FOLDER : entry.size;
      },
      readFile: (path: number, destination: number): void =>
        void this.#write(this.#library.read(this.#path(path)), destination),
      folderEntry: (path: number, index: number, destination: number, capacity: number): number => {
        const entry = this.#library.find(this.#path(path));
        const name = Array.isArray(entry) ? entry[index] : undefined;
        return name === undefined ? 0 : this.#write(`${name}\0`, destination, capacity);
      },
      reserve: (end: number): void => {
        if (end - this.#base > this.#supervisor.maxMemoryBytes) throw new Stop('memory');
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
        const message = this.#cString(pointer);
        throw new Stop(OUT_OF_MEMORY.test(message) ? 'memory' : 'crash', message);
      },
    };
  }
}

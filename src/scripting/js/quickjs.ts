// The only file that calls QuickJS's WebAssembly module. A handle is the address of a value that the module holds for us.
import type { MeteredExports } from '../engine/machine/machine.ts';
import type { SandboxMemory } from '../engine/machine/memory.ts';
import { Stop } from '../engine/stop.ts';
import { OBJECT_TAG } from './promise-graph.ts';
import { ENTRIES, type Entry } from './protocol.ts';

export type Handle = number;
/** Gets a text's length before the text is copied out, and may throw. */
export type Admit = (length: number) => void;

export interface QuickJsExports extends MeteredExports {
  _initialize(): void;
  malloc(length: number): number;
  free(block: number): void;
  qjs_init(): number;
  qjs_set_max_stack_size(bytes: number): void;
  qjs_set_promise_rejection_handler(isOn: number): void;
  qjs_run_gc(): void;
  qjs_set_gc_threshold(bytes: number): void;
  qjs_get_allocated_size(): number;
  qjs_get_context_ptr(): number;
  JS_SetContextOpaque(context: number, block: number): void;
  JS_GetContextOpaque(context: number): number;
  qjs_eval(source: number, length: number, fileName: number, flags: number): Handle;
  qjs_call(callee: Handle, receiver: Handle, count: number, handles: number): Handle;
  qjs_is_exception(value: Handle): number;
  qjs_get_exception(): Handle;
  qjs_get_undefined(): Handle;
  qjs_promise_state(promise: Handle): number;
  qjs_promise_result(promise: Handle): Handle;
  qjs_is_undefined(value: Handle): number;
  qjs_is_string(value: Handle): number;
  qjs_is_number(value: Handle): number;
  qjs_get_bool(value: Handle): number;
  qjs_new_string(bytes: number, length: number): Handle;
  qjs_new_number(value: number): Handle;
  qjs_new_host_function(name: number, nameLength: number, parameters: number): Handle;
  qjs_get_prop_uint32(array: Handle, index: number): Handle;
  qjs_get_string_len(value: Handle, lengthAt: number): number;
  qjs_free_cstring(bytes: number): void;
  qjs_dup_value(value: Handle): Handle;
  qjs_free_value(value: Handle): void;
  qjs_execute_pending_job(): number;
}

/** The places in a block of ours, by word. The context points to it, so every image knows where it is. */
const UNDEFINED = 0;
const LENGTH = 1;
const OBJECT = 2;
const ARGUMENTS = 4;
const NOTES = 8;
/** Whole seconds, and then milliseconds. */
const TIME_ORIGIN = 13;
const FIRST_ENTRY = 15;
const BLOCK_WORDS = 26;

/** What the host notes of a script. The notes are in the block, so that they go with the script's image. */
export const NOTE = { scriptCount: 0, pendingCalls: 1, isInvolved: 2, unfollowed: 3, isExpression: 4 } as const;

const FULFILLED = 1;

/** QuickJS has no way to seed `Math.random`. Its state lies this far into the context, as a test confirms. */
const RANDOM_STATE_AT = 280;
/** Of the module's 1 MB. The rest is for C functions that recurse unchecked, and for the marks of written pages. */
const STACK_BYTES = 960 * 1024;
/** A collection writes to every page, so none happens until a script has allocated this much. */
const FIRST_COLLECTION_BYTES = 2 ** 20;
/** Left free in the base image, so that a small script need not grow the heap. */
const SPARE_HEAP_BYTES = 128 * 1024;
const COMPILE_ONLY = 1 << 5;

export class QuickJs {
  readonly #exports: QuickJsExports;
  readonly #memory: SandboxMemory;
  #knownBlock = 0;

  constructor(exports: QuickJsExports, memory: SandboxMemory) {
    this.#exports = exports;
    this.#memory = memory;
  }

  /** `source` must give a function, which gets the host's function and returns those that `enter` calls. */
  boot(source: string): void {
    const exports = this.#exports;
    exports._initialize();
    exports.qjs_init();
    exports.qjs_set_max_stack_size(STACK_BYTES);
    exports.JS_SetContextOpaque(exports.qjs_get_context_ptr(), exports.malloc(4 * BLOCK_WORDS));
    this.#write(UNDEFINED, exports.qjs_get_undefined());
    for (const note of Object.values(NOTE)) this.setNote(note, 0);
    const install = this.evaluate(source, 'pinion', false);
    if (install === undefined) throw new Error(this.textOf(exports.qjs_get_exception()));
    const entries = this.#call(install, [exports.qjs_new_host_function(this.#copyIn('host', 4), 4, 0)]);
    for (let entry = 0; entry < ENTRIES.length; entry++) {
      this.#write(FIRST_ENTRY + entry, exports.qjs_get_prop_uint32(entries, entry));
    }
    exports.qjs_set_promise_rejection_handler(1);
    exports.qjs_run_gc();
    exports.qjs_set_gc_threshold(exports.qjs_get_allocated_size() + FIRST_COLLECTION_BYTES);
    // The boot's freed blocks are filled, so that a script's own lie together, on few pages to restore.
    const spare = exports.malloc(SPARE_HEAP_BYTES);
    let filler = 0;
    while (filler < spare) filler = exports.malloc(1);
    exports.free(filler);
    exports.free(spare);
  }

  get randomStateAt(): number {
    return this.#exports.qjs_get_context_ptr() + RANDOM_STATE_AT;
  }

  seed(random: () => number): void {
    const at = this.randomStateAt;
    this.#memory.writeWord(at, (random() * 2 ** 32) | 1);
    this.#memory.writeWord(at + 4, (random() * 2 ** 32) | 0);
  }

  note(note: number): number {
    return this.#read(NOTES + note);
  }

  setNote(note: number, value: number): void {
    this.#write(NOTES + note, value);
  }

  /** When `performance.now()` was 0, in milliseconds since 1970. */
  get timeOrigin(): number {
    return 1000 * (this.#read(TIME_ORIGIN) >>> 0) + this.#read(TIME_ORIGIN + 1);
  }

  set timeOrigin(time: number) {
    this.#write(TIME_ORIGIN, (time / 1000) | 0);
    this.#write(TIME_ORIGIN + 1, (time % 1000) | 0);
  }

  /** Returns `undefined` if that throws. `takeException` then has the error. */
  evaluate(source: string, fileName: string, compileOnly: boolean): Handle | undefined {
    const exports = this.#exports;
    const length = Buffer.byteLength(source);
    const block = this.#copyIn(`${source}\0${fileName}\0`, length + fileName.length + 2);
    const value = exports.qjs_eval(block, length, block + length + 1, compileOnly ? COMPILE_ONLY : 0);
    exports.free(block);
    if (!exports.qjs_is_exception(value)) return value;
    exports.qjs_free_value(value);
    return undefined;
  }

  takeException(): Handle {
    return this.#exports.qjs_get_exception();
  }

  /** Calls one of the guest's entries, and frees the arguments. Returns whether its value is truthy. */
  enter(entry: Entry, ...handles: Handle[]): boolean {
    const value = this.#call(this.#read(FIRST_ENTRY + ENTRIES.indexOf(entry)), handles);
    const isTrue = this.#exports.qjs_get_bool(value) !== 0;
    this.#exports.qjs_free_value(value);
    return isTrue;
  }

  /** Calls a script's function, which is freed, and returns its promise. */
  start(body: Handle): Handle {
    const promise = this.#call(body, []);
    this.release(body);
    return promise;
  }

  /** The text of a promise that is fulfilled with a string, a number or `undefined`. */
  plainTextOf(promise: Handle, admit: Admit): string | undefined {
    const exports = this.#exports;
    if (exports.qjs_promise_state(promise) !== FULFILLED) return undefined;
    const value = exports.qjs_promise_result(promise);
    let text: string | undefined;
    if (exports.qjs_is_string(value) || exports.qjs_is_number(value)) text = this.textOf(value, admit);
    else if (exports.qjs_is_undefined(value)) text = '';
    this.release(value);
    return text;
  }

  /** Runs promise callbacks until none is left. */
  runJobs(): void {
    for (let ran = 1; ran !== 0; ) {
      ran = this.#exports.qjs_execute_pending_job();
      if (ran < 0) this.release(this.takeException());
    }
  }

  release(value: Handle): void {
    this.#exports.qjs_free_value(value);
  }

  /** A handle for the object at an address. */
  newReference(object: number): Handle {
    this.#write(OBJECT, object);
    this.#write(OBJECT + 1, OBJECT_TAG);
    return this.#exports.qjs_dup_value(this.#block + 4 * OBJECT);
  }

  newValue(given: string | number | undefined): Handle {
    if (given === undefined) return this.#exports.qjs_get_undefined();
    if (typeof given === 'number') return this.#exports.qjs_new_number(given);
    const length = Buffer.byteLength(given);
    const block = this.#copyIn(given, length);
    const value = this.#exports.qjs_new_string(block, length);
    this.#exports.free(block);
    return value;
  }

  /** Lends a value's text to `use`, as UTF-8 between two addresses. */
  withText<Result>(value: Handle, use: (start: number, end: number) => Result): Result {
    const start = this.#exports.qjs_get_string_len(value, this.#block + 4 * LENGTH);
    if (start === 0) throw new Stop('crash', 'a value could not be made into text');
    const result = use(start, start + this.#read(LENGTH));
    this.#exports.qjs_free_cstring(start);
    return result;
  }

  textOf(value: Handle, admit?: Admit): string {
    return this.withText(value, (start, end) => {
      admit?.(end - start);
      return this.#memory.bytes.toString('utf8', start, end);
    });
  }

  get #block(): number {
    this.#knownBlock ||= this.#exports.JS_GetContextOpaque(this.#exports.qjs_get_context_ptr());
    return this.#knownBlock;
  }

  #read(place: number): number {
    return this.#memory.readWord(this.#block + 4 * place);
  }

  #write(place: number, word: number): void {
    this.#memory.writeWord(this.#block + 4 * place, word);
  }

  #copyIn(text: string, length: number): number {
    const block = this.#exports.malloc(length + 1);
    if (block === 0) throw new Stop('memory');
    this.#memory.write(text, block, length);
    return block;
  }

  #call(callee: Handle, handles: Handle[]): Handle {
    const exports = this.#exports;
    for (let index = 0; index < handles.length; index++) this.#write(ARGUMENTS + index, handles[index] as Handle);
    const value = exports.qjs_call(callee, this.#read(UNDEFINED), handles.length, this.#block + 4 * ARGUMENTS);
    for (const handle of handles) exports.qjs_free_value(handle);
    if (!exports.qjs_is_exception(value)) return value;
    // An entry catches what the script throws, so it fails only with no stack left, or with built-ins that were replaced.
    const message = this.textOf(this.takeException()).slice(0, 200);
    throw new Stop(message.includes('call stack') ? 'stack' : 'crash', message);
  }
}

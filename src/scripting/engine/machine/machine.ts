import type { Drawn } from '../../../core/journal/entries.ts';
import { Drawing, firstLine, restOf, SEED, type SkippingAnswer, type Supply, TIME } from '../drawing.ts';
import { type Generator, type GeneratorState, isBehind } from '../generator.ts';
import type { Evaluation, HostAnswer, Image, Program } from '../job.ts';
import type { Printout } from '../printout.ts';
import type { NumberedAnswer, Step, StepOutcome, Waiting } from '../step.ts';
import { Stop } from '../stop.ts';
import type { Tape } from '../tape.ts';
import { loadImage } from './files.ts';
import { BASE_NUMBER, BLANK_STACK, SandboxMemory } from './memory.ts';

/** The module counts its fuel down as it computes. At zero it calls `refuel`, which checks the limits. */
const FUEL_RATION = 16_000;
/** Text that leaves the sandbox is held here, and again in the main thread. */
const BYTES_PER_CHARACTER = 4;

/** Holds a step to its limits. Each method may throw a `Stop`. */
export interface Supervisor {
  readonly printout: Printout;
  /** Only a step of a stored run has one. */
  readonly tape?: Tape;
  /** Called every few tenths of a millisecond while the script computes. */
  check(): void;
  /** Called before the sandbox's heap grows to this size. */
  reserveHeap(bytes: number): void;
  /** Called before the host does work for the script that takes this much memory outside the sandbox. */
  reserveHost(bytes: number): void;
  /** `sleep` and `ask` block the thread, for where Tcl is inside a C function, and so cannot end its step. */
  sleep(milliseconds: number): void;
  ask(words: string[], draws: Drawn | undefined): HostAnswer;
}

/** What the build gives the module of every language. */
export interface MeteredExports {
  memory: WebAssembly.Memory;
  fuel: WebAssembly.Global;
  __stack_pointer: WebAssembly.Global;
}

/** One instance of a language's WebAssembly module, which takes steps of any script, each from that script's image. */
export abstract class Machine<Exports extends MeteredExports = MeteredExports> {
  readonly memory: SandboxMemory;
  protected readonly exports: Exports;
  protected supervisor!: Supervisor;
  protected maxCalls: number = Infinity;
  readonly #baseImages: Int32Array[] = [];
  #baseNumber = 0;
  /** The image that the memory is equal to, if no step has run since it was taken. */
  #held: Image | undefined;
  #supply: Supply | undefined;
  /** Unset until the step draws something. */
  #drawing: Drawing | undefined;
  /** The state of the script's generator as it was last seen. Tcl's has one word, and JavaScript's two. */
  readonly #randomState: number[] = [];

  /** A tracked module marks the pages that it writes to, so it is quicker to restore and slower to run. */
  constructor(module: WebAssembly.Module, tracked: boolean) {
    this.exports = new WebAssembly.Instance(module, this.imports()).exports as unknown as Exports;
    this.memory = new SandboxMemory(this.exports.memory, this.exports.__stack_pointer.value, tracked);
  }

  /** Whether the host keeps something for the present script that would be costly to make again. */
  get hasCache(): boolean {
    return false;
  }

  /** A script that waits is left in the memory. It must be parked before a step of any other. */
  take(step: Step, supervisor: Supervisor): StepOutcome {
    const { program, image } = step;
    this.supervisor = supervisor;
    this.maxCalls = step.maxCalls;
    this.exports.fuel.value = FUEL_RATION;
    this.#supply = step.supply;
    this.#drawing = undefined;
    try {
      if (image) this.#restore(image as Int32Array);
      else if (program) this.#startFresh(program);
      this.#held = undefined;
      this.#readRandomState();
      const outcome = program ? this.begin(program) : this.resume(step.answers);
      if (!this.memory.isIntact) throw new Stop('stack');
      if (supervisor.tape && outcome.kind === 'waiting') outcome.readings = supervisor.tape.end();
      const draws = outcome.kind === 'waiting' && this.takeDraws();
      if (draws) (outcome as Waiting).draws = draws;
      if (step.isSession && outcome.kind !== 'waiting') outcome.image = this.park();
      return outcome;
    } catch (thrown) {
      this.#held = undefined;
      const { reason, detail } = this.#unwind(thrown);
      return { kind: 'stopped', reason, detail };
    }
  }

  park(): Image {
    this.#held = this.memory.snapshot(this.#baseNumber);
    return this.#held;
  }

  /** For when the last image goes to another thread, which may never give it back. */
  forgetImage(): void {
    this.#held = undefined;
  }

  /** The constructor calls this, so the imported functions may use fields only once they are called. */
  protected abstract imports(): WebAssembly.Imports;
  /** The images of a ready interpreter. A language may have several, each with more loaded. */
  protected abstract readonly baseFiles: string[];
  /** Random numbers would otherwise repeat in every script. */
  protected abstract seed(): void;
  /** Where the state of the generator lies. */
  protected abstract randomStateAt(): number;
  protected abstract readonly generator: Generator;
  protected abstract begin(program: Program): Evaluation | Waiting;
  protected abstract resume(answers: readonly NumberedAnswer[]): Evaluation | Waiting;
  /** The memory now holds another script, for which the host has kept nothing. */
  protected restored(): void {}

  protected baseNumberFor(_script: string): number {
    return 0;
  }

  protected baseImage(number: number): Int32Array {
    this.#baseImages[number] ??= loadImage(this.baseFiles[number] as string);
    return this.#baseImages[number];
  }

  /** In milliseconds since 1970. A script reads the clock, randomness and `Intl` only through these three. */
  protected now(): number {
    return this.supervisor.tape?.now() ?? performance.timeOrigin + performance.now();
  }

  /** The time as a script sees it. Timers use `now`, which an earlier attempt does not set back. */
  protected drawTime(): number {
    return Number(this.drawn(TIME, () => String(this.now())));
  }

  /** For a value from which a script may derive an id. `make` must give one line. */
  protected drawn(kind: string, make: () => string): string {
    const value = this.drawing.draw(kind, this.#supply, make);
    this.supervisor.reserveHost(BYTES_PER_CHARACTER * this.drawing.length);
    return value;
  }

  protected get drawing(): Drawing {
    this.#drawing ??= new Drawing();
    return this.#drawing;
  }

  /** Call this before the script gets an answer, so that no later draw gives what an earlier write has used. */
  protected skipDraws({ skipTo }: SkippingAnswer): void {
    if (skipTo === undefined) return;
    for (const [kind, offset] of Object.entries(skipTo.offsets)) {
      const rest = this.#supply?.[kind];
      if (rest && kind !== SEED && offset > rest.byteOffset) this.drawing.takeUpTo(kind, offset - rest.byteOffset);
    }
    this.#noteGenerator();
    const { generator: target } = skipTo;
    if (target && isBehind(this.generator, this.#randomState, target, () => this.supervisor.check())) {
      this.#writeRandomState(target);
      this.#readRandomState();
    }
  }

  /** What has been drawn since this was last called. */
  protected takeDraws(): Drawn | undefined {
    this.#noteGenerator();
    const draws = this.#drawing?.draws;
    this.#drawing = undefined;
    if (draws) this.#supply &&= restOf(this.#supply, draws);
    return draws;
  }

  protected random(): number {
    return this.supervisor.tape?.value(Math.random) ?? Math.random();
  }

  /** For a text that another process or another release might give otherwise. */
  protected recorded(make: () => string): string {
    const { tape } = this.supervisor;
    if (tape === undefined) return make();
    const text = tape.value(make);
    this.supervisor.reserveHost(BYTES_PER_CHARACTER * tape.length);
    return text;
  }

  /** Call this before a script's value is copied out. A value past the output limit is kept for the caller. */
  protected admitValue(length: number): void {
    if (length > this.supervisor.printout.room) this.supervisor.reserveHost(BYTES_PER_CHARACTER * length);
  }

  protected refuel(): number {
    this.supervisor.check();
    return FUEL_RATION;
  }

  protected growHeap(end: number): void {
    this.supervisor.reserveHeap(end - this.memory.start);
    this.memory.growTo(end);
  }

  #startFresh({ script }: Program): void {
    this.#baseNumber = this.baseNumberFor(script);
    this.memory.reset(this.baseImage(this.#baseNumber));
    this.seed();
    const earlier = firstLine(this.#supply?.[SEED])?.split(',');
    if (earlier) this.#writeRandomState(earlier.map(Number));
  }

  /** A generator whose state has changed has been used. */
  #noteGenerator(): void {
    if (this.memory.readWord(this.randomStateAt()) === this.#randomState[0]) return;
    const { drawing } = this;
    drawing.draws.isRandom = true;
    drawing.note(SEED, this.#randomState.join());
    this.#readRandomState();
    drawing.draws.generator = [...this.#randomState];
  }

  #writeRandomState(state: GeneratorState): void {
    for (const [index, word] of state.slice(0, this.generator.words).entries())
      this.memory.writeWord(this.randomStateAt() + 4 * index, word);
  }

  #readRandomState(): void {
    const at = this.randomStateAt();
    for (let word = 0; word < this.generator.words; word++)
      this.#randomState[word] = this.memory.readWord(at + 4 * word);
  }

  #restore(image: Int32Array): void {
    if (image === this.#held) return;
    this.#baseNumber = image[BASE_NUMBER] as number;
    this.memory.reset(this.baseImage(this.#baseNumber));
    this.memory.apply(image);
    this.restored();
  }

  /** Resets the module's stack after an exception, and converts the exception to a `Stop`. */
  #unwind(thrown: unknown): Stop {
    const pointer = this.exports.__stack_pointer;
    const overflowed = pointer.value < BLANK_STACK.length;
    pointer.value = this.memory.start;
    if (thrown instanceof Stop) return thrown;
    // Either stack may run out first: the module's own, or the engine's.
    if (overflowed || (thrown instanceof RangeError && thrown.message.includes('call stack'))) return new Stop('stack');
    return new Stop('crash', (thrown as Error).message);
  }
}

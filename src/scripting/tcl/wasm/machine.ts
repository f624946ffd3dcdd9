// The only file that calls Tcl's WebAssembly module (see platform/host.h). Pointers into its memory never leave it.
import { type Generator, PARK_MILLER } from '../../engine/generator.ts';
import type { Evaluation, HostAnswer, Program } from '../../engine/job.ts';
import { Machine, type MeteredExports, type Supervisor } from '../../engine/machine/machine.ts';
import type { NumberedAnswer, Waiting } from '../../engine/step.ts';
import { OUT_OF_MEMORY, Stop } from '../../engine/stop.ts';
import { errorCodeOf } from '../commands/error-code.ts';
import { HELD_VARIABLE, JsonCommands } from '../commands/json.ts';
import { answerLocally, isLocal } from '../commands/local.ts';
import { scriptValue } from '../commands/media.ts';
import { unrunEvents } from '../unrun-events.ts';
import { TclStdlib } from './stdlib.ts';

interface Exports extends MeteredExports {
  _initialize(): void;
  boot(): void;
  allocate(length: number): number;
  seed(value: number): void;
  randomStateAt(): number;
  hasScheduled(): number;
  bind(name: number, nameLength: number, value: number, valueLength: number): void;
  /** `begin` and `resume` give the code for `run`. */
  begin(block: number, length: number): number;
  resume(outcome: number): number;
  /** Returns 0 for a value, the line of an error, or `WAITS`. */
  run(code: number): number;
}

const WAITS = -1;
const MAX_SEED = 0x7ffffffe;
/** What `fileSize` returns in place of a size. */
const MISSING = -1;
const FOLDER = -2;
const NO_ANSWER: HostAnswer = { failed: false, text: '' };
/** A word is held as text here, and again in the main thread. */
const BYTES_PER_CHARACTER = 4;

export class TclMachine extends Machine<Exports> {
  /**
   * Tcl takes some 10 ms to load `clock`, and an image that has it takes longer to restore, so only scripts that mention
   * it start from the second. The first still loads it on demand.
   */
  protected readonly baseFiles: string[] = ['tcl/plain.image', 'tcl/clock.image.gz'];
  protected readonly generator: Generator = PARK_MILLER;
  readonly #stdlib: TclStdlib;
  /** The text that the module has handed over: a request's words, or the script's result. */
  #received: string[] = [];
  #answer = '';
  #wakeMs: number | undefined;
  readonly #json: JsonCommands = new JsonCommands();

  constructor(module: WebAssembly.Module, tracked: boolean, stdlib: TclStdlib = new TclStdlib()) {
    super(module, tracked);
    this.#stdlib = stdlib;
  }

  override get hasCache(): boolean {
    return this.#json.held !== undefined;
  }

  /** Initialises Tcl from scratch. Only the build does this, and the next; the server restores an image instead. */
  boot(supervisor: Supervisor): void {
    this.supervisor = supervisor;
    this.exports._initialize();
    this.exports.boot();
  }

  runInPlace(script: string): Evaluation | Waiting {
    return this.begin({ script });
  }

  protected override baseNumberFor(script: string): number {
    return script.includes('clock') ? 1 : 0;
  }

  protected seed(): void {
    this.#json.held = undefined;
    this.exports.seed(1 + Math.floor(this.random() * MAX_SEED));
  }

  protected randomStateAt(): number {
    return this.exports.randomStateAt();
  }

  /** The script must hear that the document is gone, or it would go on asking about it. */
  protected override restored(): void {
    this.#json.held = undefined;
    this.#bind(HELD_VARIABLE, undefined);
  }

  protected begin({ script, variables }: Program): Evaluation | Waiting {
    for (const [name, value] of variables ?? []) this.#bind(name, value);
    return this.#withUnrunEvents(this.#evaluate(script));
  }

  protected resume([first]: readonly NumberedAnswer[]): Evaluation | Waiting {
    return this.#withUnrunEvents(this.#run(this.exports.resume(this.#offer(first?.[1] ?? NO_ANSWER))));
  }

  #evaluate(script: string): Evaluation | Waiting {
    return this.#run(this.exports.begin(...this.#copyIn(script)));
  }

  #withUnrunEvents(outcome: Evaluation | Waiting): Evaluation | Waiting {
    if (outcome.kind !== 'value' || !this.exports.hasScheduled()) return outcome;
    const count = this.#evaluate('::pinion::scheduled');
    // The script may have renamed `after`, or put a command that waits in its place.
    if (count.kind === 'waiting') throw new Stop('crash', 'after info did not return');
    if (count.kind === 'value') outcome.remarks = unrunEvents(count.value);
    return outcome;
  }

  #run(startingCode: number): Evaluation | Waiting {
    this.#received = [];
    this.#wakeMs = undefined;
    const code = this.exports.run(startingCode);
    const words = this.#received.splice(0);
    if (code === WAITS) {
      return { kind: 'waiting', requests: this.#wakeMs === undefined ? [words] : [], wakeMs: this.#wakeMs };
    }
    if (this.hasCache) this.restored();
    const [text = '', trace = ''] = words;
    if (code === 0) return scriptValue(text, (bytes) => this.supervisor.reserveHost(bytes));
    if (Math.max(Buffer.byteLength(text), Buffer.byteLength(trace)) > this.supervisor.printout.room)
      throw new Stop('output');
    return { kind: 'error', message: text, trace, line: code };
  }

  /** Keeps an answer for the module to fetch. A negative result means failure, and still carries the length. */
  #offer(answer: HostAnswer, service?: string): number {
    this.skipDraws(answer);
    this.#answer = answer.failed ? `${errorCodeOf(answer, service)}\n${answer.text}` : answer.text;
    const length = Buffer.byteLength(this.#answer);
    return answer.failed ? -1 - length : length;
  }

  /** Copies text into a new block of the module's memory. */
  #copyIn(text: string): [address: number, length: number] {
    const length = Buffer.byteLength(text);
    const block = this.exports.allocate(length);
    this.memory.write(text, block, length);
    return [block, length];
  }

  #bind(name: string, value: string | undefined): void {
    const [block, length] = value === undefined ? [0, 0] : this.#copyIn(value);
    this.exports.bind(...this.#copyIn(name), block, length);
  }

  #readCString(pointer: number): string {
    const { bytes } = this.memory;
    return bytes.toString('utf8', pointer, bytes.indexOf(0, pointer));
  }

  /** Work in the host uses no fuel, so each file look-up checks the limits itself. */
  #readPath(pointer: number): string {
    this.supervisor.check();
    return this.#readCString(pointer);
  }

  protected imports(): WebAssembly.Imports {
    const host: WebAssembly.ModuleImports = {
      microseconds: (): number => this.drawTime() * 1000,
      sleep: (milliseconds: number): void => this.supervisor.sleep(milliseconds),
      wakeAfter: (milliseconds: number): void => {
        this.#wakeMs = milliseconds;
      },
      print: (descriptor: number, bytes: number, length: number): void =>
        this.supervisor.printout.add(descriptor === 2, this.memory.bytes.subarray(bytes, bytes + length)),
      give: (bytes: number, length: number): void => {
        this.admitValue(length);
        this.#received.push(this.memory.bytes.toString('utf8', bytes, bytes + length));
      },
      word: (bytes: number, length: number): void => {
        this.supervisor.reserveHost(BYTES_PER_CHARACTER * length);
        this.#received.push(this.memory.bytes.toString('utf8', bytes, bytes + length));
      },
      ask: (): number => {
        this.supervisor.check();
        const words = this.#received.splice(0);
        if (!isLocal(words)) return this.#offer(this.supervisor.ask(words, this.takeDraws()));
        return this.#offer(answerLocally(words, this.#json, this.supervisor), words[0]);
      },
      answer: (destination: number): void => {
        this.memory.write(this.#answer, destination);
        this.#answer = '';
      },
      fileSize: (path: number): number => {
        const entry = this.#stdlib.find(this.#readPath(path));
        if (entry === undefined) return MISSING;
        return Array.isArray(entry) ? FOLDER : entry.size;
      },
      readFile: (path: number, destination: number): void => {
        this.memory.write(this.#stdlib.read(this.#readPath(path)), destination);
      },
      folderEntry: (path: number, index: number, destination: number, capacity: number): number => {
        const entry = this.#stdlib.find(this.#readPath(path));
        const name = Array.isArray(entry) ? entry[index] : undefined;
        return name === undefined ? 0 : this.memory.write(`${name}\0`, destination, capacity);
      },
      reserve: (end: number): void => this.growHeap(end),
      refuel: (): number => this.refuel(),
      exit: (status: number): never => {
        throw new Stop('exit', String(status));
      },
      panic: (pointer: number): never => {
        const message = this.#readCString(pointer);
        throw new Stop(OUT_OF_MEMORY.test(message) ? 'memory' : 'crash', message);
      },
    };
    return { host };
  }
}

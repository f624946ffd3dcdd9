import { TIME } from '../engine/drawing.ts';
import { type Generator, XORSHIFT } from '../engine/generator.ts';
import type { Evaluation, HostAnswer, Program } from '../engine/job.ts';
import { pastCallLimit } from '../engine/limits.ts';
import { Machine, type Supervisor } from '../engine/machine/machine.ts';
import { WASM_PAGE_BYTES } from '../engine/machine/memory.ts';
import type { NumberedAnswer, Waiting } from '../engine/step.ts';
import { Stop } from '../engine/stop.ts';
import { Compiler } from './compiler.ts';
import { endsPlainly, isOneExpression } from './outline/shortcuts.ts';
import { withThrowsNoted } from './outline/throws.ts';
import { PromiseGraph } from './promise-graph.ts';
import { ANSWER, FIRST_FILE_NAME, HOST, toolsIn } from './protocol.ts';
import { type Admit, type Handle, NOTE, QuickJs, type QuickJsExports } from './quickjs.ts';
import { compare } from './services/intl.ts';
import { RANDOM, serve, UNREPEATABLE } from './services/serve.ts';
import type { ScriptError } from './wrapper.ts';

/** Text that leaves the sandbox is held here, and again in the main thread. */
const BYTES_PER_CHARACTER = 4;
/** What is kept of a request besides its text. */
const BYTES_PER_REQUEST = 200;
/** A step that asks for this many calls past the limit is stopped where it is, since its loop may never wait. */
const MAX_EXCESS_CALLS = 1000;
/** Any use of `RegExp` but these three may be to read `RegExp.$1` or a relative. */
const MAY_READ_MATCHES = /(?<!instanceof )\bRegExp\b(?!\(|\.escape)/;
const WASI_NOT_SUPPORTED = 52;
const WASI_MONOTONIC_CLOCK = 1;

/** The JSON is our own, with no spaces. */
const LONG_INTEGER = /(?:^|[:,[])-?\d{16,}(?:[,\]}]|$)/;

const kindOfJson = (json: string): number => (LONG_INTEGER.test(json) ? ANSWER.jsonWithBigInts : ANSWER.json);

function kindOf({ failed, isJson, text }: HostAnswer): number {
  if (failed) return ANSWER.failure;
  return isJson ? kindOfJson(text) : ANSWER.text;
}

/** JavaScript on QuickJS. What a script finds there besides the language is in guest/. */
export class JsMachine extends Machine<QuickJsExports> {
  protected readonly baseFiles: string[] = ['js/plain.image'];
  protected readonly generator: Generator = XORSHIFT;
  readonly #quickJs: QuickJs = new QuickJs(this.exports, this.memory);
  readonly #compiler: Compiler = new Compiler(this.#quickJs, (exception) => {
    this.#quickJs.enter('refuse', exception);
    return this.#outcome as ScriptError;
  });
  readonly #promises: PromiseGraph = new PromiseGraph(this.memory, () => this.supervisor.check());
  /** The requests, the remarks and the outcome are the present step's. */
  #requests: string[][] = [];
  #requestBytes = 0;
  #remarks: string[] = [];
  #outcome: Evaluation | Waiting | undefined;
  #isBooting = false;

  /** Only the build does this; the server restores an image instead. */
  boot(guest: string, supervisor: Supervisor): void {
    this.supervisor = supervisor;
    this.#isBooting = true;
    this.#quickJs.boot(guest);
  }

  protected seed(): void {
    this.#quickJs.seed(() => this.random());
  }

  protected randomStateAt(): number {
    return this.#quickJs.randomStateAt;
  }

  protected begin({ script, variables, checkOnly = false, isDraft }: Program): Evaluation | Waiting {
    const quickJs = this.#quickJs;
    this.#beginStep();
    const count = quickJs.note(NOTE.scriptCount) + 1;
    quickJs.setNote(NOTE.scriptCount, count);
    // Functions that a session has kept are from other scripts, whose lines are not this one's.
    const fileName = count === 1 ? FIRST_FILE_NAME : FIRST_FILE_NAME + count;
    const args = variables?.[0]?.[1];
    if (count === 1) quickJs.timeOrigin = this.now();
    else {
      this.#involve();
      quickJs.enter('prepare', quickJs.newValue(fileName));
    }
    if (args) quickJs.enter('setArguments', quickJs.newValue(kindOfJson(args)), quickJs.newValue(args));
    if (checkOnly) {
      const verdict = this.#compiler.check(script, this.supervisor);
      return typeof verdict === 'string' ? { kind: 'value', value: verdict } : verdict;
    }
    // A saved tool, which has arguments, gives only what it returns.
    const needsEnding = args === undefined && !endsPlainly(script);
    const noted = isDraft ? this.#compile(withThrowsNoted(script, this.supervisor), fileName, needsEnding) : undefined;
    // A mistake is reported as it stands in the script's own text.
    const body = typeof noted === 'number' ? noted : this.#compile(script, fileName, needsEnding);
    if (typeof body !== 'number') return body;
    // Timers share this clock, so its readings cannot be given again. But a write may hold one.
    if (script.includes('performance.')) this.drawing.draws.fresh[TIME] ??= '';
    if (MAY_READ_MATCHES.test(script)) quickJs.enter('keepMatches');
    quickJs.setNote(NOTE.unfollowed, quickJs.start(body));
    this.#runJobs();
    return this.#plainOutcome(0) ?? this.#report();
  }

  protected resume(answers: readonly NumberedAnswer[]): Evaluation | Waiting {
    const quickJs = this.#quickJs;
    this.#beginStep();
    for (const [request, answer] of answers) {
      this.skipDraws(answer);
      const kind = quickJs.newValue(kindOf(answer));
      const handles = [quickJs.newValue(request), kind, quickJs.newValue(answer.text)];
      if (answer.fields) handles.push(quickJs.newValue(JSON.stringify(answer.fields)));
      quickJs.enter('answer', ...handles);
      this.#runJobs();
    }
    while (quickJs.note(NOTE.isInvolved) && quickJs.enter('fireTimer')) quickJs.runJobs();
    return this.#plainOutcome(answers.length) ?? this.#report();
  }

  /** From now on only the guest can tell when and how the script ends, as after a timer, a race or a failure. */
  #involve(): void {
    this.#quickJs.setNote(NOTE.isInvolved, 1);
  }

  #runJobs(): void {
    const quickJs = this.#quickJs;
    quickJs.runJobs();
    const promise = quickJs.note(NOTE.unfollowed);
    if (promise === 0 || !quickJs.note(NOTE.isInvolved)) return;
    quickJs.setNote(NOTE.unfollowed, 0);
    quickJs.enter('follow', promise, quickJs.newValue(quickJs.note(NOTE.isExpression)));
    quickJs.runJobs();
  }

  /** Most scripts only wait for calls and return text. The host sees that for itself, which is quicker. */
  #plainOutcome(answered: number): Evaluation | Waiting | undefined {
    const quickJs = this.#quickJs;
    if (quickJs.note(NOTE.isInvolved)) return undefined;
    const pending = quickJs.note(NOTE.pendingCalls) + this.#requests.length - answered;
    quickJs.setNote(NOTE.pendingCalls, pending);
    if (pending > 0) return { kind: 'waiting', requests: this.#requests, wakeMs: undefined };
    const promise = quickJs.note(NOTE.unfollowed);
    const value = quickJs.plainTextOf(promise, this.#admitValue);
    // A lone surrogate comes out as three of these, and the guest makes it one.
    if (value === undefined || value.includes('\ufffd')) return undefined;
    quickJs.release(promise);
    quickJs.setNote(NOTE.unfollowed, 0);
    return { kind: 'value', value };
  }

  #beginStep(): void {
    this.#requests = [];
    this.#requestBytes = 0;
    this.#remarks = [];
    this.#outcome = undefined;
  }

  #report(): Evaluation | Waiting {
    this.#involve();
    this.#runJobs();
    this.#quickJs.enter('report');
    // Making the result into text may have run the script's own code, and a session must keep none of its jobs.
    if (this.#outcome?.kind !== 'waiting') this.#quickJs.runJobs();
    const outcome = this.#outcome as Evaluation | Waiting;
    if (this.#remarks.length > 0) outcome.remarks = this.#remarks;
    if (outcome.kind !== 'waiting' && this.#requests.length > 0) outcome.neverMade = toolsIn(this.#requests);
    return outcome;
  }

  #compile(script: string, fileName: string, needsEnding: boolean): Handle | ScriptError {
    const compiler = this.#compiler;
    const expression = needsEnding && isOneExpression(script) ? compiler.asExpression(script, fileName) : undefined;
    this.#quickJs.setNote(NOTE.isExpression, Number(expression !== undefined));
    if (!needsEnding) return compiler.asWritten(script, fileName, this.supervisor);
    return expression ?? compiler.withEnding(script, fileName, this.supervisor);
  }

  readonly #admitValue = (length: number): void => this.admitValue(length);

  readonly #admitError = (length: number): void => {
    if (length > this.supervisor.printout.room) throw new Stop('output');
  };

  /** One step may make many requests, and all are held until its end. */
  readonly #admitRequest = (length: number): void => {
    this.#requestBytes += BYTES_PER_CHARACTER * length;
    this.supervisor.reserveHost(this.#requestBytes);
  };

  readonly #admitQuestion = (length: number): void => {
    this.supervisor.reserveHost(this.#requestBytes + BYTES_PER_CHARACTER * length);
  };

  /** The guest's one way out. `handles` is the address of its arguments. */
  #hostCall(count: number, handles: number): string | number | undefined {
    const quickJs = this.#quickJs;
    const argument = (index: number): Handle => this.memory.readWord(handles + 4 * index);
    const text = (index: number, admit: Admit = this.#admitQuestion): string => quickJs.textOf(argument(index), admit);
    // A small integer is the low word of its value.
    const purpose = this.memory.readWord(argument(0));
    if (purpose >= HOST.involve) this.#involve();
    switch (purpose) {
      case HOST.stdout:
      case HOST.stderr:
        quickJs.withText(argument(1), (start, end) =>
          this.supervisor.printout.add(purpose === HOST.stderr, this.memory.bytes.subarray(start, end)),
        );
        break;
      case HOST.remark:
        this.#remarks.push(text(1, this.#admitRequest));
        break;
      case HOST.race:
        this.#promises.markRace(argument(1));
        break;
      case HOST.fate:
        return this.#promises.fateOf(argument(1));
      case HOST.promiseState:
        return this.#promises.stateOf(argument(1));
      case HOST.unhandle:
        this.#promises.unhandle(argument(1));
        break;
      case HOST.strand:
        for (const each of this.#promises.dependentsOf(argument(1))) {
          quickJs.enter('noteStranded', quickJs.newReference(each));
        }
        break;
      case HOST.request:
        if (this.#requests.length >= this.maxCalls + MAX_EXCESS_CALLS) {
          const unmade = `None of the ${this.#requests.length} calls since it last waited was made.`;
          throw new Stop('calls', `${pastCallLimit(this.maxCalls)} ${unmade}`);
        }
        this.#requestBytes += BYTES_PER_REQUEST;
        this.#requests.push([text(1, this.#admitRequest), text(2, this.#admitRequest), text(3, this.#admitRequest)]);
        break;
      case HOST.service: {
        this.supervisor.check();
        const [name = '', ...words] = Array.from({ length: count - 1 }, (_, index) => text(index + 1));
        const reply = (): string => serve(name, words, this.supervisor);
        if (RANDOM.includes(name)) return this.drawn(name + words, () => this.recorded(reply));
        return UNREPEATABLE.includes(name) ? this.recorded(reply) : reply();
      }
      case HOST.compare:
        // A sort makes many of these, so they go without JSON.
        this.supervisor.check();
        return Number(this.recorded(() => String(compare(text(1), text(2), text(3)))));
      case HOST.value:
        this.#outcome = { kind: 'value', value: text(1, this.#admitValue), content: text(2) || undefined };
        break;
      case HOST.error:
        this.#outcome = { kind: 'error', message: text(1, this.#admitError), trace: text(2), line: Number(text(3)) };
        break;
      case HOST.wait:
        this.#outcome = { kind: 'waiting', requests: this.#requests, wakeMs: text(1) ? Number(text(1)) : undefined };
    }
    return undefined;
  }

  /** Takes the place of `memory.grow`, so that the heap's end goes back with each image. Returns the old end, in pages. */
  #growPages(pages: number): number {
    const end = this.memory.heapEnd;
    if (pages !== 0) this.growHeap(end + (pages >>> 0) * WASM_PAGE_BYTES);
    return end / WASM_PAGE_BYTES;
  }

  #writeTime(clock: number, at: number): number {
    // QuickJS takes its reading at the boot from every later one, which must be the same in every build that replays a run.
    const read = (): number =>
      clock === WASI_MONOTONIC_CLOCK ? this.now() - this.#quickJs.timeOrigin : this.drawTime();
    const now = this.#isBooting ? 0 : Math.max(0, read());
    const nanoseconds = BigInt(Math.round(now * 1000)) * 1000n;
    this.memory.writeWord(at, Number(BigInt.asIntN(32, nanoseconds)));
    this.memory.writeWord(at + 4, Number(nanoseconds >> 32n));
    return 0;
  }

  protected imports(): WebAssembly.Imports {
    const unsupported = (): number => WASI_NOT_SUPPORTED;
    return {
      env: {
        host_call: (_name: number, _length: number, _receiver: Handle, count: number, handles: number): Handle =>
          this.#quickJs.newValue(this.#hostCall(count, handles)),
        host_promise_rejection: (promise: Handle, reason: Handle, isHandled: number): void => {
          this.#involve();
          this.#quickJs.enter('noteRejection', promise, reason, this.#quickJs.newValue(isHandled));
        },
        host_get_timezone_offset: (): number => 0,
        host_module_load: (): number => 0,
        // QuickJS never calls these two, as neither interrupts nor modules are switched on. The build gives them our uses.
        host_interrupt: (): number => this.refuel(),
        host_module_normalize: (pages: number): number => this.#growPages(pages),
      },
      wasi_snapshot_preview1: {
        clock_time_get: (clock: number, _precision: bigint, at: number): number => this.#writeTime(clock, at),
        fd_close: unsupported,
        fd_fdstat_get: unsupported,
        fd_seek: unsupported,
        fd_write: unsupported,
        // Only libc's stack guard asks, in the build.
        random_get: (): number => 0,
      },
    };
  }
}

import { delayUntil, sharedNow } from '../../base/clock.ts';
import { attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import type { Delivery } from '../../core/journal/entries.ts';
import type { HostAnswer } from './job.ts';
import { MAX_CALLS_AT_ONCE } from './limits.ts';
import type { LiveRun } from './live-run.ts';
import { lengthOfWords, type NumberedAnswer, type Waiting } from './step.ts';

/** Up to this many requests of one step start on the spot. More take turns with other callers' work. */
const STARTED_AT_ONCE = 8;

/** `now` is at once, unless the caller has used up its turn. */
type When = 'now' | 'later';

/** What one script waits for: its requests, until their answers are taken, and its timer. */
export class Waits {
  readonly #live: LiveRun;
  /** For requests that have not started, and answers that have not been taken. */
  readonly #hold: Hold;
  /** By number. Each is cleared when it starts. */
  readonly #requests: (string[] | undefined)[] = [];
  #started = 0;
  #running = 0;
  #answers: NumberedAnswer[] = [];
  #answeredLength = 0;
  #queuedLength = 0;
  #wakeAt = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #listener: (() => void) | undefined;
  #stopListening: (() => void) | undefined;
  #isPumping = false;
  #isClosed = false;

  constructor(live: LiveRun) {
    this.#live = live;
    this.#hold = live.context.openHold();
    live.waits = this;
  }

  get hasAnswers(): boolean {
    return this.#answers.length > 0 && !this.#isPumping;
  }

  get restsUntil(): number | undefined {
    const isBusy = this.#listener === undefined || this.#isPumping || this.isReady || this.#live.recorder?.pastAnswers;
    if (isBusy || this.#live.calls?.onlyWaitFor(this.#running) === false) return undefined;
    return Math.ceil(sharedNow() + this.#wakeAt - performance.now());
  }

  /** A step that was replayed first ended `agoMs` ago. */
  add({ requests, wakeMs }: Waiting, agoMs: number): void {
    this.#wakeAt = wakeMs === undefined ? Infinity : performance.now() + wakeMs - agoMs;
    for (const words of requests) {
      this.#requests.push(words);
      this.#queuedLength += lengthOfWords(words);
    }
    const past = this.#live.recorder?.pastAnswers;
    if (past) void this.#replay(past);
    else this.#pump('now');
    this.#countHeld();
  }

  takeAnswers(): NumberedAnswer[] {
    const answers = this.#answers;
    this.#answers = [];
    this.#answeredLength = 0;
    this.#countHeld();
    // Calls are held back while the answers that wait are many megabytes.
    if (this.#canStart) this.#pump('later');
    return answers;
  }

  /** Whether there is an answer, the timer is due, or the script must stop. */
  get isReady(): boolean {
    return this.hasAnswers || performance.now() >= this.#wakeAt || this.#live.stopped !== undefined;
  }

  /** Runs the job in the caller's turn, once the script is ready or `limitMs` have passed. */
  whenReady<Value>(job: () => MaybePromise<Value>, limitMs: number = Infinity): Promise<Value> {
    return new Promise((resolve, reject) => {
      this.#listener = (): void => void attempt(job, resolve, reject);
      this.#stopListening ??= this.#live.context.onCancel(() => this.#notify('later'));
      if (this.isReady) return this.#notify('later');
      this.#live.turnTo(this.#running > 0 || this.#wakeAt === Infinity ? 'calls' : 'timers');
      this.#wakeUpBy(Math.min(performance.now() + limitMs, this.#wakeAt));
    });
  }

  close(): void {
    this.#live.neverAsked(this.#requests.slice(this.#started).filter((words) => words !== undefined));
    this.#isClosed = true;
    this.#stopListening?.();
    this.#hold.release();
  }

  get #canStart(): boolean {
    const hasRoom = this.#running < MAX_CALLS_AT_ONCE && this.#answeredLength < this.#live.limits.requestBytes;
    const mayStart = !this.#isClosed && !this.#live.passedLimit && !this.#live.recorder?.pastAnswers;
    return this.#started < this.#requests.length && hasRoom && mayStart;
  }

  #countHeld(): void {
    if (!this.#isClosed) this.#hold.resize(2 * (this.#queuedLength + this.#answeredLength));
  }

  /** Node's timers may fire a little early, and a script's sleep must not be short. The deadline may have moved too. */
  #wakeUpBy(time: number): void {
    const { clock } = this.#live;
    const wake = (): void =>
      performance.now() < Math.min(time, clock.deadline) ? this.#wakeUpBy(time) : this.#notify('now');
    this.#timer = setTimeout(wake, delayUntil(Math.min(time, clock.nextCheck)));
  }

  #notify(when: When): void {
    const listener = this.#listener;
    if (listener === undefined) return;
    this.#listener = undefined;
    clearTimeout(this.#timer);
    this.#live.turnTo('running');
    this.#run(when, listener);
  }

  #run(when: When, job: () => void): void {
    const { context } = this.#live;
    void (when === 'now' ? context.inTurn(job) : context.yield(job));
  }

  /** Gives the next step just the answers that it got before, in their order. Other requests wait for the replay's end. */
  async #replay(deliveries: Delivery[]): Promise<void> {
    this.#wakeAt = Infinity;
    const answers: NumberedAnswer[] = [];
    for (const delivery of deliveries) {
      const number = delivery[0] as number;
      answers.push([number, await this.#live.askAgain(this.#take(number), delivery)]);
      if (this.#isClosed) return;
    }
    while (this.#started < this.#requests.length && this.#requests[this.#started] === undefined) this.#started++;
    this.#answers = answers;
    this.#wakeAt = 0;
    this.#notify('now');
  }

  #take(number: number): string[] | undefined {
    const words = this.#requests[number];
    if (words === undefined) return undefined;
    this.#requests[number] = undefined;
    this.#queuedLength -= lengthOfWords(words);
    return words;
  }

  /** Starts the requests for which there is room. */
  #pump(when: When): void {
    if (this.#isPumping) return;
    this.#isPumping = true;
    this.#run(when, () => {
      this.#isPumping = false;
      for (let count = 0; count < STARTED_AT_ONCE && this.#canStart; count++) this.#start(this.#started++);
      this.#countHeld();
      if (this.#canStart) this.#pump('later');
      else if (this.hasAnswers) this.#notify('now');
    });
  }

  #start(number: number): void {
    const words = this.#take(number);
    // A replay may have answered it.
    if (words === undefined) return;
    const answer = this.#live.ask(words, number);
    if (!(answer instanceof Promise)) {
      this.#keep(number, answer);
      return;
    }
    this.#running++;
    void answer.then((later) => {
      this.#running--;
      this.#keep(number, later);
      if (this.#canStart) this.#pump('later');
      // Answers that come together are handed over in one step.
      else if (this.hasAnswers) this.#notify(this.#running > 0 ? 'later' : 'now');
    });
  }

  #keep(number: number, given: HostAnswer): void {
    if (this.#isClosed) return;
    let answer = given;
    try {
      this.#hold.takeForResult(2 * given.text.length);
    } catch (refusal) {
      answer = { failed: true, text: `The call was made, but its result is lost. ${(refusal as Error).message}` };
    }
    this.#answers.push([number, answer]);
    this.#answeredLength += answer.text.length;
  }
}

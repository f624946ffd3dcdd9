// Each credential takes memory, threads and time on the main thread through its account in the server's one budget.
import { Listeners } from '../base/listeners.ts';
import { because } from '../base/reasons.ts';
import { Semaphore, USUAL_RATIO } from '../base/semaphore.ts';
import { UserError } from '../base/user-error.ts';
import { MainThread, TimeShare } from './time-share.ts';

const MB = 2 ** 20;
/** In a smaller budget, an eighth would not be enough for another credential to run a script. */
const SMALL_BUDGET_BYTES = 256 * MB;
const SMALL_BUDGET_RATIO = 3;
/** Threads for edits, searches and slow schemas: for one credential, and the jobs that it may have waiting. */
const THREADS = 4;
const WAITING_JOBS = 4096;

/** A refusal for want of memory. */
export class OverBudget extends UserError {
  constructor(message: string) {
    super(message);
    because('limit', this);
  }
}

export class Budget {
  readonly memory: Semaphore;
  readonly threads: Semaphore = Semaphore.allowingEach(THREADS, WAITING_JOBS);
  readonly mainThread: MainThread = new MainThread();
  /** Gets the size of whatever large is taken or given back, which is when garbage piles up. */
  readonly turnover: Listeners<[bytes: number]> = new Listeners();
  /** A credential may hold this many times what it leaves free. */
  readonly ratio: number;

  constructor(bytes: number) {
    this.ratio = bytes < SMALL_BUDGET_BYTES ? SMALL_BUDGET_RATIO : USUAL_RATIO;
    this.memory = new Semaphore(bytes, 0, this.ratio);
  }
}

/** A credential's part of the budget. */
export class Account {
  readonly budget: Budget;
  /** The holder's name in every semaphore. */
  readonly name: string;
  /** Callers with different ids may draw on one share, as the OAuth clients of one token do. */
  readonly callerId: string;
  readonly time: TimeShare;

  constructor(budget: Budget, callerId: string, sharesWith?: Account) {
    this.budget = budget;
    this.callerId = callerId;
    this.name = sharesWith?.name ?? callerId;
    this.time = sharesWith?.time ?? new TimeShare(budget.mainThread);
  }

  /** Nothing ends this hold by itself. A feature uses those of its call or its caller, which end with them. */
  openHold(): Hold {
    return new Hold(this);
  }

  /** Whether new work may have this much. */
  hasRoom(bytes: number): boolean {
    return this.budget.memory.fits(this.name, bytes);
  }

  /**
   * Whether the result of work that has been done may have this much. A result may use half of what is kept for
   * others, so that new work is refused well before any result is.
   */
  hasRoomForResult(bytes: number): boolean {
    return this.budget.memory.fits(this.name, bytes, 2 * this.budget.ratio + 1);
  }

  refusal(bytes: number): OverBudget {
    const { memory, ratio } = this.budget;
    const inMb = (amount: number): string => `${Math.ceil(amount / MB)} MB`;
    const use = `All callers hold ${inMb(memory.used)} of ${inMb(memory.capacity)}`;
    const own = `this credential holds ${inMb(memory.heldBy(this.name))} and needs ${inMb(bytes)} more`;
    const couldFit = bytes <= (memory.capacity * ratio) / (ratio + 1);
    const advice = couldFit ? 'Try again, hold less at once, or raise' : 'Ask for less, or raise';
    return new OverBudget(
      `The server has no memory to spare. ${use}, of which a share is kept for others; ${own}. ${advice} --max-memory-mb.`,
    );
  }
}

/** Sizes from this one on are reported as turnover. */
const LARGE_BYTES = 64 * 1024;

export type { Hold };

/** Memory that is counted against a credential. A hold counts nothing once its call or its owner has ended. */
class Hold {
  readonly #account: Account;
  /** The hold that counts this one's bytes among its own, and so can give them back without a list of its parts. */
  readonly #whole: Hold | undefined;
  #bytes = 0;
  #isClosed = false;

  constructor(account: Account, whole?: Hold) {
    this.#account = account;
    this.#whole = whole;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Takes more, before it is used. Throws an `OverBudget` if there is no room. */
  take(bytes: number): this {
    if (!this.#account.hasRoom(bytes)) throw this.#account.refusal(bytes);
    return this.resize(this.#bytes + bytes);
  }

  /** Like `take`, for the result of work that has been done, which is refused only well after new work is. */
  takeForResult(bytes: number): this {
    if (bytes > 0 && !this.#account.hasRoomForResult(bytes)) throw this.#account.refusal(bytes);
    return this.resize(this.#bytes + bytes);
  }

  /** Never refuses: for giving back, and for what has been checked already or is too small to refuse. */
  resize(bytes: number): this {
    const change = bytes - this.#bytes;
    if (change === 0 || this.#isClosed) return this;
    this.#bytes = bytes;
    if (this.#whole) this.#whole.resize(this.#whole.#bytes + change);
    else this.#charge(change);
    return this;
  }

  release(): void {
    this.resize(0);
  }

  openPart(): Hold {
    return new Hold(this.#account, this);
  }

  /** Gives back all that the hold and its parts have, for good. */
  close(): void {
    this.release();
    this.#isClosed = true;
  }

  #charge(change: number): void {
    const { budget, name } = this.#account;
    budget.memory.charge(name, change);
    if (Math.abs(change) >= LARGE_BYTES) budget.turnover.emit(Math.abs(change));
  }
}

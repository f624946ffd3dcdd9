// Limits how many failures of one credential get a record each. The rest are counted, which costs a look-up.
import { nowMs } from '../../base/clock.ts';

const BURST_RECORDS = 1000;
const RECORDS_A_SECOND = 1;
const COUNT_EVERY_MS = 1000;
/** For each reason, so that names which are made up leave room for the failures of real tools. */
const MAX_KINDS = 3;

/** Failures that one record can stand for. */
export interface Kind {
  name: string;
  /** Describes the first of them, and gives the function that records their number. */
  prepare(): (count: number) => void;
}

interface Tally {
  count: number;
  family: string;
  record(count: number): void;
}

interface Allowance {
  spent: number;
  spentAt: number;
  tallies: Map<string, Tally>;
}

const spentNow = ({ spent, spentAt }: Allowance): number =>
  Math.max(0, spent - ((nowMs() - spentAt) * RECORDS_A_SECOND) / 1000);

export class Floods {
  readonly #byCredential: Map<string, Allowance> = new Map();
  #timer: NodeJS.Timeout | undefined;

  /** Whether the credential's next failure may have a record of its own. */
  admits(credential: string): boolean {
    const allowance = this.#byCredential.get(credential) ?? { spent: 0, spentAt: 0, tallies: new Map() };
    this.#byCredential.set(credential, allowance);
    this.#timer ??= setInterval(() => this.flush(), COUNT_EVERY_MS).unref();
    const spent = spentNow(allowance) + 1;
    if (spent > BURST_RECORDS) return false;
    Object.assign(allowance, { spent, spentAt: nowMs() });
    return true;
  }

  /** For a failure that `admits` has just refused. It counts for its `family` if that has too many kinds. */
  count(credential: string, exact: Kind, family: Kind): void {
    const { tallies } = this.#byCredential.get(credential) as Allowance;
    const hasRoom = (): boolean =>
      [...tallies.values()].filter((each) => each.family === family.name).length < MAX_KINDS;
    const { name, prepare } = tallies.has(exact.name) || hasRoom() ? exact : family;
    const tally = tallies.get(name) ?? { count: 0, family: family.name, record: prepare() };
    tallies.set(name, tally);
    tally.count++;
  }

  /** Records the counts, and forgets the credentials that have their whole allowance again. */
  flush(): void {
    for (const [credential, allowance] of this.#byCredential) {
      for (const { count, record } of allowance.tallies.values()) record(count);
      allowance.tallies.clear();
      if (spentNow(allowance) === 0) this.#byCredential.delete(credential);
    }
    if (this.#byCredential.size === 0) this.close();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

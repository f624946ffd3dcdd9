import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { StoreFailure } from '../store.ts';
import type { Cipher } from './cipher.ts';
import { type Connection, Refused, Unreachable, whereIs } from './connection.ts';
import { keyProblem } from './key.ts';
import type { Pool } from './pool.ts';
import { type Meta, versionProblem } from './schema.ts';
import type { Parameters } from './url.ts';

/** A write that reaches the database later than this, as through a network that has come back, is not made. */
const WRITE_DEADLINE_MS = 30_000;
/** A write whose answer was lost is asked about for this long. */
const SETTLE_MS = 5000;
const SETTLE_AGAIN_MS = 200;

/** The database's time, as `Date.now` would give it. */
export const NOW = '(extract(epoch from clock_timestamp()) * 1000)::float8';

export const doubtOf = ({ message }: Error): StoreFailure =>
  new StoreFailure('doubt', `${message} A write was under way, and may or may not have been made.`);

/**
 * Reads, and writes that are made at most once. Each is a single statement, so that a paused instance holds no lock.
 * A write leaves a receipt in its own transaction, which tells its outcome if the answer is lost.
 */
export class Database {
  readonly parameters: Parameters;
  readonly pool: Pool;
  readonly cipher: Cipher;
  #unfit: StoreFailure | undefined;

  constructor(parameters: Parameters, pool: Pool, cipher: Cipher) {
    this.parameters = parameters;
    this.pool = pool;
    this.cipher = cipher;
  }

  /** Throws if another instance has given the database a newer schema, or a key. With no `meta`, it goes by the last. */
  checkFit(meta?: Meta): void {
    if (meta) {
      const problem = versionProblem(meta.version) ?? keyProblem(meta, this.cipher);
      this.#unfit = problem ? new StoreFailure('away', `${whereIs(this.parameters)} ${problem}`) : undefined;
    }
    if (this.#unfit) throw this.#unfit;
  }

  /** For a statement that changes nothing, or that is safe to repeat. */
  async query<Result>(statement: string, values: unknown[] = [], limitMs?: number): Promise<Result[]> {
    this.checkFit();
    return this.pool.use((connection) => connection.query<Result>(statement, values, limitMs));
  }

  /** `steps` are the parts of a WITH, one of them named `changed`. Gives the number of rows that this returns. */
  async write(steps: string, values: unknown[]): Promise<number> {
    const id = randomUUID();
    const statement = `with ${steps} insert into pinion.receipts (id, deadline, outcome)
      select $${values.length + 1}, to_timestamp($${values.length + 2}::float8 / 1000), count(*) from changed
      returning outcome`;
    /** Set once an answer has been lost. */
    let lost: { deadline: number; giveUpAt: number } | undefined;

    const attempt = async (connection: Connection): Promise<number> => {
      const deadline = lost?.deadline ?? (await this.#timeAt(connection)) + WRITE_DEADLINE_MS;
      try {
        const [receipt] = await connection.query<{ outcome: number }>(statement, [...values, id, deadline]);
        return receipt?.outcome as number;
      } catch (error) {
        if (error instanceof Unreachable) lost ??= { deadline, giveUpAt: performance.now() + SETTLE_MS };
        if (!(error instanceof Refused)) throw error;
        // This process was paused after it asked for the time.
        if (!lost && error.constraint === 'in_time') return attempt(connection);
        const asked = 'select outcome from pinion.receipts where id = $1';
        const [receipt] = lost ? await connection.query<{ outcome: number }>(asked, [id]) : [];
        if (receipt === undefined) throw error;
        return receipt.outcome;
      }
    };

    for (;;) {
      try {
        return await this.pool.use(attempt);
      } catch (error) {
        if (lost === undefined) throw error;
        if (!(error instanceof Unreachable) || performance.now() > lost.giveUpAt) throw doubtOf(error as Error);
      }
      await sleep(SETTLE_AGAIN_MS);
    }
  }

  /** Asked before each write, so that a database which is already away leaves no doubt. */
  async #timeAt(connection: Connection): Promise<number> {
    const statement = `select version, key_salt, key_check, ${NOW} as now from pinion.meta`;
    const [meta] = (await connection.query(statement, [])) as [Meta & { now: number }];
    this.checkFit(meta);
    return meta.now;
  }
}

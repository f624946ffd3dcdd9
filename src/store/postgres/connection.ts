import { randomUUID } from 'node:crypto';
import { Socket } from 'node:net';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { type FailureKind, StoreFailure } from '../store.ts';
import { type Parameters, tlsTries } from './url.ts';

/** A database that sends nothing for this long, when it should answer, counts as away. */
export const SILENCE_MS = 4000;
/** The limit for statements that may have much to do. The server has it for all. */
export const LONG_STATEMENT_MS = 120_000;
const TICK_MS = 250;
/** A statement gets a millisecond more for each of these that it carries. */
const BYTES_PER_MS = 1000;

/**
 * A wait for a lock ends before it would pass for silence. The other timeouts end what a paused or vanished instance
 * holds. A commit must be durable, whatever the server's default. A plan that was made for an empty table must still use
 * an index once that has grown.
 */
const SESSION = `
  set statement_timeout = ${LONG_STATEMENT_MS};
  set lock_timeout = ${SILENCE_MS - 1000};
  set idle_in_transaction_session_timeout = '10s';
  set tcp_user_timeout = '10s';
  set tcp_keepalives_idle = '10s';
  set default_transaction_isolation = 'read committed';
  set jit = off;
  set enable_seqscan = off;
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

/** By the start of the SQLSTATE: a full disk; a deadlock, too few resources, a lock's or statement's timeout, a standby. */
const KINDS: [RegExp, FailureKind][] = [
  [/^53100/, 'full'],
  [/^(40|53|55P03|57014|25006)/, 'away'],
];
/** The SQLSTATEs with which a server ends a connection. */
const FAREWELLS = /^(08|57P|25P03)/;

/** The server refused a statement, which therefore changed nothing. */
export class Refused extends StoreFailure {
  readonly constraint: string | undefined;

  constructor(where: string, { code = '', message, constraint }: pg.DatabaseError) {
    const kind = KINDS.find(([codes]) => codes.test(code))?.[1] ?? 'unavailable';
    super(kind, `${where} refused a statement: ${message} (${code}).`);
    this.constraint = constraint;
  }
}

/** The connection failed. A statement that had been sent may have been carried out. */
export class Unreachable extends StoreFailure {
  readonly wasSilent: boolean;

  constructor(where: string, cause: Error & { code?: string }, isLogin: boolean = false) {
    const problem = isLogin ? 'answered, but the login failed' : 'cannot be reached';
    const fix = isLogin ? 'Check PINION_DATABASE_URL.' : 'Check that it runs, and check PINION_DATABASE_URL.';
    super('away', `${where} ${problem}: ${cause.message || cause.code}. ${fix}`);
    this.wasSilent = cause instanceof Silence;
  }
}

class Silence extends Error {}

export const whereIs = ({ host, port, dbname, user }: Parameters): string =>
  `The database ${host}:${port}/${dbname ?? user ?? ''}`;

const statementNames: Map<string, string> = new Map();

/** A statement with values is prepared once on each connection. */
function nameOf(statement: string): string {
  if (!statementNames.has(statement)) statementNames.set(statement, randomUUID());
  return statementNames.get(statement) as string;
}

function sizeOf(value: unknown): number {
  if (Array.isArray(value)) return value.reduce((sum: number, each) => sum + sizeOf(each), 0);
  return typeof value === 'string' ? value.length : 0;
}

/** One connection, for one statement at a time. It keeps the process alive only while it waits for an answer. */
export class Connection {
  isBroken = false;
  /** Called when another connection has notified this one, and when this one breaks. */
  onNews: () => void = (): void => {};
  readonly #socket: Socket = new Socket().unref();
  readonly #client: pg.Client;
  readonly #where: string;

  static async open(parameters: Parameters): Promise<Connection> {
    let failure: (Error & { code?: string }) | undefined;
    let hasAnswered = false;
    for (const ssl of tlsTries(parameters)) {
      const connection = new Connection(parameters, ssl);
      connection.#socket.once('data', () => {
        hasAnswered = true;
      });
      try {
        await connection.#start(parameters);
        return connection;
      } catch (error) {
        connection.#break();
        // That a server has no TLS is the cause only where nothing else was tried.
        if (failure === undefined || /does not support SSL/.test(failure.message)) failure = error as Error;
        if (error instanceof Silence) break;
      }
    }
    const isLogin = hasAnswered && !(failure instanceof Silence || FAREWELLS.test(failure?.code ?? ''));
    throw new Unreachable(whereIs(parameters), failure as Error, isLogin);
  }

  private constructor(parameters: Parameters, ssl: ConnectionOptions | false) {
    const { host, port, dbname, user, password, options, application_name = 'pinion', channel_binding } = parameters;
    this.#where = whereIs(parameters);
    this.#client = new pg.Client({
      host,
      port: Number(port),
      database: dbname,
      user: user ?? userInfo().username,
      password: (): string => {
        if (password === undefined) throw new Error('it wants a password, and the URL has none');
        return password;
      },
      options,
      application_name,
      ssl,
      enableChannelBinding: channel_binding !== 'disable',
      stream: (): Socket => this.#socket,
    });
    this.#client.on('error', () => this.#break());
    this.#client.on('notification', ({ processId }) => {
      if (processId !== (this.#client as { processID?: number }).processID) this.onNews();
    });
  }

  async query<Result>(text: string, values?: unknown[], limitMs: number = SILENCE_MS): Promise<Result[]> {
    const answer = this.#client.query({ text, values, name: values && nameOf(text) });
    try {
      return (await this.#unlessSilent(answer, limitMs + sizeOf(values) / BYTES_PER_MS)).rows;
    } catch (error) {
      const isRefusal = error instanceof pg.DatabaseError && !FAREWELLS.test(error.code ?? '');
      // After a failover, only a new connection finds the server that takes writes.
      if (!isRefusal || error.code === '25006') this.#break();
      const isDefinite = isRefusal && error.severity !== 'PANIC';
      throw isDefinite ? new Refused(this.#where, error) : new Unreachable(this.#where, error as Error);
    }
  }

  /** For work that one statement cannot do. The server ends a transaction that is left idle. */
  async transaction<Value>(mode: string, work: () => Promise<Value>): Promise<Value> {
    await this.query(`begin ${mode}; set local lock_timeout = 0`);
    try {
      const value = await work();
      await this.query('commit', undefined, LONG_STATEMENT_MS);
      return value;
    } catch (error) {
      this.#break();
      throw error;
    }
  }

  close(): void {
    this.isBroken = true;
    this.#client.end().catch(() => {});
  }

  async #start({ connect_timeout, channel_binding }: Parameters): Promise<void> {
    const isProven = channel_binding === 'require' ? this.#demandBinding() : (): boolean => true;
    await this.#unlessSilent(this.#client.connect(), Number(connect_timeout) * 1000 || SILENCE_MS);
    if (!isProven()) throw new Error('it does not offer the channel binding that the URL requires');
    await this.#unlessSilent(this.#client.query(SESSION), SILENCE_MS);
  }

  /** `pg` only prefers channel binding. This keeps the password from a server without it, and tells if it was used. */
  #demandBinding(): () => boolean {
    const { connection } = this.#client;
    let isProven = false;
    const refuse = (): unknown => connection.stream.destroy(new Error('it does not offer channel binding'));
    connection.on('authenticationCleartextPassword', refuse).on('authenticationMD5Password', refuse);
    connection.on('authenticationSASL', ({ mechanisms }) => mechanisms.includes('SCRAM-SHA-256-PLUS') || refuse());
    connection.on('authenticationSASLFinal', () => {
      isProven = true;
    });
    return (): boolean => isProven;
  }

  /** Counts ticks and not time, so that a pause of this process is not taken for the server's silence. */
  #unlessSilent<Value>(answer: Promise<Value>, limitMs: number): Promise<Value> {
    return new Promise((resolve, reject) => {
      let [bytes, silentMs] = [this.#socket.bytesRead, 0];
      const timer = setInterval(() => {
        silentMs = bytes === this.#socket.bytesRead ? silentMs + TICK_MS : 0;
        bytes = this.#socket.bytesRead;
        if (silentMs < limitMs) return;
        clearInterval(timer);
        reject(new Silence(`it has not answered for ${Math.round(limitMs / 1000)} s`));
      }, TICK_MS);
      answer.then(resolve, reject).finally(() => clearInterval(timer));
    });
  }

  #break(): void {
    this.#socket.destroy();
    if (this.isBroken) return;
    this.isBroken = true;
    this.onNews();
  }
}

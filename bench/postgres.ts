// The tests' PostgreSQL server, with every commit synced.

export interface Postgres {
  port: number;
  /** Holds the server's socket and its `data`. */
  folder: string;
  /** The superuser's URL, which has no password. */
  admin: string;
  start(): Promise<unknown>;
  stop(mode: 'fast' | 'immediate'): Promise<unknown>;
  newDatabase(): Promise<string>;
  close(): Promise<unknown>;
}

interface Support {
  POSTGRES_BIN: string | undefined;
  startPostgres(settings: object): Promise<Postgres>;
  sql<Row>(url: string, text: string): Promise<Row[]>;
}

// By its URL, since the tests' code has no types.
const support: Support = await import(new URL('../test/support/postgres.ts', import.meta.url).href);

export const sql: Support['sql'] = support.sql;

/** Gives `undefined`, and says why, on a machine without PostgreSQL. */
export async function withPostgres<Value>(
  what: string,
  use: (postgres: Postgres) => Promise<Value>,
  settings: object = {},
): Promise<Value | undefined> {
  if (support.POSTGRES_BIN === undefined) {
    if (process.env.CI) throw new Error(`${what} needs PostgreSQL.`);
    return void console.error(`${what} is left out, because PostgreSQL is not installed.`);
  }
  const postgres = await support.startPostgres({ fsync: 'on', ...settings });
  return use(postgres).finally(() => postgres.close());
}

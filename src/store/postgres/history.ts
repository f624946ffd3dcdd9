import type { HistoryEntry, HistoryLimits, HistoryPage, HistoryQuery, HistoryStore } from '../history.ts';
import type { Cipher } from './cipher.ts';
import { LONG_STATEMENT_MS } from './connection.ts';
import type { Database } from './database.ts';
import { columnsOf, escaped } from './row.ts';

const PAGE_ROWS = 2000;
/** Most queries fill their page from this many of the newest entries. */
const RECENT_ROWS = 20_000;
const QUERY_SILENCE_MS = 15_000;
/** Of instances that prune together, one does it. */
const IS_MY_TURN = `(select pg_try_advisory_xact_lock('pinion.history'::regclass::oid::bigint))`;

export const ADD_ENTRIES = `insert into pinion.history (key, is_change, caller, tool, credential, party, bytes, value)
  select * from unnest($1::text[], $2::boolean[], $3::text[], $4::text[], $5::text[], $6::text[], $7::integer[], $8::text[])
  order by 1 on conflict do nothing`;
export const ENTRIES_AFTER = `select key, value from pinion.history where key > $1 order by key limit ${PAGE_ROWS}`;

const SHARES = `select sum(bytes)::float8 as bytes from pinion.history
  where (select pg_total_relation_size('pinion.history')) > $1 group by credential, is_change order by 1`;
const CUT_SHARES = `with ranked as (
    select key, sum(bytes) over (partition by credential, is_change order by key desc) as newer_bytes from pinion.history
  ), cut as (
    delete from pinion.history using ranked where history.key = ranked.key and newer_bytes > $1::float8 and ${IS_MY_TURN}
    returning credential
  )
  select distinct credential from cut`;

export interface HistoryRow {
  key: string;
  value: string;
}

const literally = (text: string): string => text.replace(/[\\%_]/g, '\\$&');

/** The values for `ADD_ENTRIES`. */
export function historyColumns(entries: readonly HistoryEntry[], cipher: Cipher): unknown[][] {
  return columnsOf(
    entries.map((entry) => {
      const { key, outcome, caller, tool, credential, party } = entry;
      const text = JSON.stringify(entry);
      const value = cipher.seal(text, `history/${key}`);
      return [key, outcome === 'ok', caller, tool, credential, party, Buffer.byteLength(text), value];
    }),
  );
}

export function pageOf(rows: HistoryRow[], cipher: Cipher): HistoryPage {
  const entries = rows.flatMap(({ key, value }): HistoryEntry[] => {
    try {
      return [JSON.parse(cipher.open(value, `history/${key}`))];
    } catch {
      return [];
    }
  });
  return { entries, damaged: rows.length - entries.length };
}

/** The size to which the largest shares must be cut for all to fit, if any must. */
function levelOf(smallestFirst: number[], maxBytes: number): number | undefined {
  let room = maxBytes;
  for (const [index, bytes] of smallestFirst.entries()) {
    const level = room / (smallestFirst.length - index);
    if (bytes > level) return level;
    room -= bytes;
  }
}

/** A query's conditions on the key, and its others. `values` gets what they refer to. */
function conditionsOf(query: HistoryQuery, values: unknown[]): { range: string; filter: string } {
  const { failed, caller, tool, own, since, before } = query;
  // No entry holds a NUL, which the database would refuse.
  const when = (text: string | undefined, condition: string): string =>
    text === undefined ? 'true' : condition.split('?').join(`$${values.push(text.replaceAll('\0', escaped('\0')))}`);
  const filters = [
    failed ? 'not is_change' : 'true',
    when(caller, `starts_with(caller, ?) and substr(caller, length(?) + 1, 1) in ('', '#', '/')`),
    when(tool && literally(tool.replaceAll('\0', escaped('\0'))).replace(/\*+/g, '%'), 'tool like ?'),
    when(own?.credential, 'credential = ?'),
    when(own?.party, 'party = ?'),
  ];
  return { range: `${when(since, 'key >= ?')} and ${when(before, 'key < ?')}`, filter: filters.join(' and ') };
}

/** The history in one table. Only the fields by which it is searched are never encrypted. */
export class PostgresHistory implements HistoryStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async append(entries: readonly HistoryEntry[]): Promise<void> {
    if (entries.length > 0) await this.#database.query(ADD_ENTRIES, historyColumns(entries, this.#database.cipher));
  }

  async query(query: HistoryQuery): Promise<HistoryPage> {
    const values: unknown[] = [query.limit];
    const { range, filter } = conditionsOf(query, values);
    const newest = (rows: string, order: string): Promise<HistoryRow[]> => {
      const statement = `select key, value from ${rows} and ${filter} order by ${order} desc limit $1`;
      return this.#database.query(statement, values, QUERY_SILENCE_MS);
    };
    const all = `pinion.history where ${range}`;
    const recent = await newest(
      `(select * from ${all} order by key desc limit ${RECENT_ROWS}) as recent where true`,
      'key',
    );
    // Reading the whole table takes half as long as walking its index, which an expression keeps from being used.
    return pageOf(recent.length === query.limit ? recent : await newest(all, `key || ''`), this.#database.cipher);
  }

  async prune({ since, maxBytes }: HistoryLimits): Promise<string[]> {
    const run = <Result>(statement: string, value: unknown): Promise<Result[]> =>
      this.#database.query(statement, [value], LONG_STATEMENT_MS);
    await run(`delete from pinion.history where key < $1 and ${IS_MY_TURN}`, since);
    const shares = (await run<{ bytes: number }>(SHARES, maxBytes)).map(({ bytes }) => bytes);
    const level = levelOf(shares, maxBytes);
    if (level === undefined) return [];
    return (await run<{ credential: string }>(CUT_SHARES, level)).map(({ credential }) => credential);
  }

  async *scan(): AsyncIterable<HistoryPage> {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const rows: HistoryRow[] = await this.#database.query(ENTRIES_AFTER, [after]);
      after = rows.at(-1)?.key;
      yield pageOf(rows, this.#database.cipher);
    }
  }
}

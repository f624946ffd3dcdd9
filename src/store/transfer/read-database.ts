import type { Cipher } from '../postgres/cipher.ts';
import type { Connection } from '../postgres/connection.ts';
import { ENTRIES_AFTER, type HistoryRow, pageOf } from '../postgres/history.ts';
import { READ_LOG } from '../postgres/logs.ts';
import { damageOf } from '../postgres/place.ts';
import type { Row } from '../postgres/replica.ts';
import { entriesOf, type LogRow, rowOf, type StoredRow, unescaped } from '../postgres/row.ts';
import { type Item, type Report, TRANSIENT } from './items.ts';

const PAGE_ROWS = 500;
const PAGE_BYTES = 8 * 2 ** 20;

export const IS_LASTING = `split_part(collection, '/', 1) not in (${TRANSIENT.map((name) => `'${name}'`)})`;
const NEXT_PAGE = `(collection, name) > ($1, $2) and ${IS_LASTING} order by collection, name limit ${PAGE_ROWS}`;
const RECORDS_AFTER = `select * from (
    select *, sum(octet_length(value)) over (order by collection, name) - octet_length(value) as bytes_before
    from pinion.records where value is not null and ${NEXT_PAGE}
  ) as page where bytes_before < ${PAGE_BYTES} order by collection, name`;
const LOGS_AFTER = `select collection, name from pinion.leases where is_log and ${NEXT_PAGE}`;

async function* rowsOf(connection: Connection, statement: string): AsyncIterable<StoredRow> {
  for (let last: Partial<StoredRow> | undefined = { collection: '', name: '' }; last; ) {
    const rows: StoredRow[] = await connection.query(statement, [last.collection, last.name]);
    yield* rows;
    last = rows.at(-1);
  }
}

/** The connection must be in a transaction with one snapshot. What is damaged is reported, and the rest is given. */
export async function* readDatabase(connection: Connection, cipher: Cipher, report: Report): AsyncIterable<Item> {
  function* unlessDamaged(
    row: StoredRow,
    read: () => { kind: 'record'; text: string } | { kind: 'log'; entries: string[] },
  ): Iterable<Item> {
    const [collection, name] = [unescaped(row.collection), unescaped(row.name)];
    try {
      yield { ...read(), collection, name };
    } catch (error) {
      report.problems.push(damageOf(`${collection}/${name}`, error).message);
    }
  }

  for await (const row of rowsOf(connection, RECORDS_AFTER)) {
    yield* unlessDamaged(row, () => ({ kind: 'record', text: (rowOf(row, cipher) as Row).text() }));
  }
  for await (const row of rowsOf(connection, LOGS_AFTER)) {
    const appends = await connection.query<LogRow>(READ_LOG, [row.collection, row.name]);
    yield* unlessDamaged(row, () => ({ kind: 'log', entries: entriesOf(appends, cipher) }));
  }
  let damagedEntries = 0;
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: HistoryRow[] = await connection.query(ENTRIES_AFTER, [after]);
    after = rows.at(-1)?.key;
    const { entries, damaged } = pageOf(rows, cipher);
    damagedEntries += damaged;
    if (entries.length > 0) yield { kind: 'history', entries };
  }
  if (damagedEntries > 0) report.problems.push(`${damagedEntries} damaged records of the history were left out.`);
}

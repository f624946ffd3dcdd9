import { UserError } from '../../base/user-error.ts';
import type { Cipher } from '../postgres/cipher.ts';
import { type Connection, LONG_STATEMENT_MS } from '../postgres/connection.ts';
import { ADD_ENTRIES, historyColumns } from '../postgres/history.ts';
import { LEASE_MS } from '../postgres/leases.ts';
import { OR_REPLACE, REMOVAL } from '../postgres/records.ts';
import { columnsOf, keyOf, sealAppend, sealRecord } from '../postgres/row.ts';
import type { Item, LogItem } from './items.ts';
import { IS_LASTING } from './read-database.ts';

const BATCH_BYTES = 2 ** 20;

const PRESENT = `select split_part(collection, '/', 1) as root, count(*) from pinion.records
  where value is not null and ${IS_LASTING} group by 1 order by 1`;
/** Every instance that serves holds a lease. */
const LIVE_LEASE = 'select from pinion.leases where held_until > now() limit 1';
const CLEAR = `delete from pinion.leases where ${IS_LASTING};
  update pinion.records set ${REMOVAL} where value is not null and ${IS_LASTING}`;
const ADD_RECORDS = `insert into pinion.records (collection, name, value)
  select * from unnest($1::text[], $2::text[], $3::text[]) ${OR_REPLACE}`;
const ADD_LOG = 'insert into pinion.leases (collection, name, is_log, appends) values ($1, $2, true, 1) returning id';

/** Two stores are never mixed, since that could bring back a revoked token, or a run that has ended. */
async function makeRoom(connection: Connection, mayReplace: boolean): Promise<void> {
  // Imports take turns.
  await connection.query('select from pinion.meta for update', undefined, LONG_STATEMENT_MS);
  const present = await connection.query<{ root: string; count: string }>(PRESENT, undefined, LONG_STATEMENT_MS);
  if (present.length > 0 && !mayReplace) {
    const held = present.map(({ root, count }) => `${root}: ${count}`).join(', ');
    throw new UserError(
      `The database is not empty (${held}), so nothing was imported. To delete all but its history first, add --replace.`,
    );
  }
  if (present.length > 0 && (await connection.query(LIVE_LEASE)).length > 0) {
    throw new UserError(
      `Pinions are at work on the database, so nothing was replaced. Stop them all. One that was killed counts for ${LEASE_MS / 1000} s.`,
    );
  }
  await connection.query(CLEAR, undefined, LONG_STATEMENT_MS);
}

async function addLog(connection: Connection, cipher: Cipher, { collection, name, entries }: LogItem): Promise<void> {
  const [{ id }] = (await connection.query(ADD_LOG, keyOf(collection, name))) as [{ id: string }];
  const value = sealAppend(cipher, id, 0, JSON.stringify(entries));
  await connection.query('insert into pinion.appends values ($1, 0, $2)', [id, value], LONG_STATEMENT_MS);
}

/** The connection must be in a transaction. Gives a function that stores an item, and with none, stores what is left. */
export async function databaseWriter(
  connection: Connection,
  cipher: Cipher,
  mayReplace: boolean,
): Promise<(item?: Item) => Promise<void>> {
  await makeRoom(connection, mayReplace);
  const records: string[][] = [];
  let bytes = 0;
  return async (item?: Item): Promise<void> => {
    if (item?.kind === 'log') await addLog(connection, cipher, item);
    if (item?.kind === 'history' && item.entries.length > 0)
      await connection.query(ADD_ENTRIES, historyColumns(item.entries, cipher), LONG_STATEMENT_MS);
    if (item?.kind === 'record') {
      const key = keyOf(item.collection, item.name);
      records.push([...key, sealRecord(cipher, key, item.text)]);
      bytes += item.text.length;
    }
    if (records.length === 0 || (item && bytes < BATCH_BYTES)) return;
    bytes = 0;
    await connection.query(ADD_RECORDS, columnsOf(records.splice(0)), LONG_STATEMENT_MS);
  };
}

// Moves a whole store between a data folder and the database, in one transaction.
import { UserError } from '../../base/user-error.ts';
import type { StoreSettings } from '../open.ts';
import { openDatabase } from '../postgres/backend.ts';
import type { Cipher } from '../postgres/cipher.ts';
import { Connection, LONG_STATEMENT_MS, Unreachable } from '../postgres/connection.ts';
import { doubtOf } from '../postgres/database.ts';
import { type Item, Report } from './items.ts';
import { readDatabase } from './read-database.ts';
import { checkSource, readFolder } from './read-folder.ts';
import { databaseWriter } from './write-database.ts';
import { writeFolder } from './write-folder.ts';

/** The folder's disk may be slow. */
const PATIENCE = `set idle_in_transaction_session_timeout = '2min'`;
/** Otherwise the first query of a large history would do this work. */
const TIDY = 'vacuum (analyze) pinion.records, pinion.leases, pinion.appends, pinion.history';

/** No pool is used, since that may run its work twice. */
async function connected(
  { databaseUrl, databaseKey, dataDir }: StoreSettings,
  work: (connection: Connection, cipher: Cipher) => Promise<void>,
): Promise<void> {
  if (!databaseUrl)
    throw new UserError(`There is no database. Set PINION_DATABASE_URL. To back up the data folder, copy ${dataDir}.`);
  const { pool, parameters, cipher } = await openDatabase(databaseUrl, databaseKey);
  pool.close();
  const connection = await Connection.open(parameters);
  try {
    await connection.query(PATIENCE);
    await work(connection, cipher);
  } finally {
    connection.close();
  }
}

async function copy(items: AsyncIterable<Item>, write: (item: Item) => Promise<void>, report: Report): Promise<void> {
  for await (const item of items) {
    await write(item);
    report.count(item);
  }
}

export async function importStore(settings: StoreSettings, folder: string, mayReplace: boolean): Promise<Report> {
  const report = new Report();
  report.left_out.push(...checkSource(folder));
  await connected(settings, async (connection, cipher) => {
    let isCommitting = false;
    const importAll = async (): Promise<void> => {
      const write = await databaseWriter(connection, cipher, mayReplace);
      await copy(readFolder(folder, report), write, report);
      await write();
      isCommitting = true;
    };
    await connection.transaction('', importAll).catch((error: unknown) => {
      throw isCommitting && error instanceof Unreachable ? doubtOf(error) : error;
    });
    await connection.query(TIDY, undefined, LONG_STATEMENT_MS).catch(() => {});
  });
  return report;
}

export async function exportStore(settings: StoreSettings, folder: string): Promise<Report> {
  const report = new Report();
  await connected(settings, (connection, cipher) =>
    writeFolder(folder, (write) =>
      connection.transaction('isolation level repeatable read read only', () =>
        copy(readDatabase(connection, cipher, report), write, report),
      ),
    ),
  );
  return report;
}

// Moves a whole store between a data folder and the database, in one transaction.
import { UserError } from '../../base/user-error.ts';
import type { StoreSettings } from '../open.ts';
import { openDatabase } from '../postgres/backend.ts';
import type { Cipher } from '../postgres/cipher.ts';
import { Connection, Unreachable } from '../postgres/connection.ts';
import { doubtOf } from '../postgres/database.ts';
import { Report } from './items.ts';
import { readDatabase } from './read-database.ts';
import { checkSource, readFolder } from './read-folder.ts';
import { databaseWriter } from './write-database.ts';
import { writeFolder } from './write-folder.ts';

async function inTransaction(
  { databaseUrl, databaseKey, dataDir }: StoreSettings,
  mode: string,
  work: (connection: Connection, cipher: Cipher) => Promise<void>,
): Promise<void> {
  if (!databaseUrl)
    throw new UserError(`There is no database. Set PINION_DATABASE_URL. To back up the data folder, copy ${dataDir}.`);
  const { pool, parameters, cipher } = await openDatabase(databaseUrl, databaseKey);
  pool.close();
  const connection = await Connection.open(parameters);
  try {
    await connection.transaction(mode, async () => {
      // The folder's disk may be slow.
      await connection.query(`set local idle_in_transaction_session_timeout = '2min'`);
      await work(connection, cipher);
    });
  } finally {
    connection.close();
  }
}

export async function importStore(settings: StoreSettings, folder: string, mayReplace: boolean): Promise<Report> {
  const report = new Report();
  report.left_out.push(...checkSource(folder));
  let isCommitting = false;
  await inTransaction(settings, '', async (connection, cipher) => {
    const write = await databaseWriter(connection, cipher, mayReplace);
    for await (const item of readFolder(folder, report)) {
      await write(item);
      report.count(item);
    }
    await write();
    await connection.query('notify pinion');
    isCommitting = true;
  }).catch((error: unknown) => {
    throw isCommitting && error instanceof Unreachable ? doubtOf(error) : error;
  });
  return report;
}

export async function exportStore(settings: StoreSettings, folder: string): Promise<Report> {
  const report = new Report();
  await writeFolder(folder, (write) =>
    inTransaction(settings, 'isolation level repeatable read read only', async (connection, cipher) => {
      for await (const item of readDatabase(connection, cipher, report)) {
        await write(item);
        report.count(item);
      }
    }),
  );
  return report;
}

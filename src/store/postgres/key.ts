// The operator's key: whether it is the database's, and encrypting a database that had none.
import { UserError } from '../../base/user-error.ts';
import { Cipher, SEALED } from './cipher.ts';
import { type Connection, LONG_STATEMENT_MS } from './connection.ts';
import type { Meta } from './schema.ts';

const MIN_KEY_LENGTH = 16;
const PAGE_ROWS = 200;
const KEY = 'PINION_DATABASE_KEY';

/** Each table with encrypted values: its primary key, and the SQL for the place to which a value is bound. */
const SEALED_TABLES: readonly { table: string; key: string[]; first: unknown[]; place: string }[] = [
  { table: 'records', key: ['collection', 'name'], first: ['', ''], place: `collection || '/' || name` },
  { table: 'appends', key: ['log', 'serial'], first: [0, 0], place: `log || '/' || serial` },
  { table: 'history', key: ['key'], first: [''], place: `'history/' || key` },
];

export function checkKeyLength(secret: string): void {
  if (secret === '' || secret.length >= MIN_KEY_LENGTH) return;
  throw new UserError(`${KEY} needs at least ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -base64 32`);
}

export function keyProblem({ key_check, key_salt }: Meta, { check, salt }: Cipher): string | undefined {
  if (key_check === check) return undefined;
  if (key_salt !== salt) return 'has been made anew since this Pinion started. Start Pinion again.';
  if (check === null) return `is encrypted. Set ${KEY} to its key, and start Pinion again.`;
  return `is not encrypted with this ${KEY}. Set that to the database's key, and start Pinion again.`;
}

async function sealOldValues(connection: Connection, cipher: Cipher): Promise<void> {
  for (const { table, key, first, place } of SEALED_TABLES) {
    const slots = (from: number): string => key.map((_column, index) => `$${from + index}`).join();
    const next = `select ${key}, value, ${place} as place from pinion.${table}
      where (${key}) > (${slots(1)}) and not starts_with(value, '${SEALED}') order by ${key} limit ${PAGE_ROWS}`;
    const seal = `update pinion.${table} set value = $1 where value = $2 and (${key}) = (${slots(3)})`;
    for (let after: unknown[] | undefined = first; after; ) {
      const rows: Record<string, string>[] = await connection.query(next, after, LONG_STATEMENT_MS);
      after = undefined;
      await connection.transaction('', async () => {
        for (const row of rows) {
          after = key.map((column) => row[column]);
          await connection.query(seal, [cipher.seal(row.value as string, row.place as string), row.value, ...after]);
        }
      });
    }
  }
  await connection.query('update pinion.meta set is_sealed = true');
}

/** The first key that a database is given becomes its key. If encrypting what it holds is cut short, the next start goes on. */
export async function unlock(connection: Connection, meta: Meta, secret: string, where: string): Promise<Cipher> {
  const cipher = await Cipher.of(secret, meta.key_salt);
  const adopt = 'update pinion.meta set key_check = coalesce(key_check, $1) returning *';
  const isNew = meta.key_check === null && cipher.check !== null;
  const [latest] = (isNew ? await connection.query(adopt, [cipher.check]) : [meta]) as [Meta];
  const problem = keyProblem(latest, cipher);
  if (problem) throw new UserError(`${where} ${problem}`);
  if (cipher.check !== null && !meta.is_sealed) await sealOldValues(connection, cipher);
  return cipher;
}

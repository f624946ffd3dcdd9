import { UserError } from '../../base/user-error.ts';
import { type Connection, LONG_STATEMENT_MS } from './connection.ts';

const OLDEST_SERVER = 13;
/** "pinion" in ASCII. */
const SCHEMA_LOCK = 0x70696e696f6e;

/** Each step leads to the next version. A step that has been released never changes. */
const STEPS: readonly string[] = [
  `create table pinion.meta (
     version integer not null,
     key_salt text not null default gen_random_uuid(),
     key_check text,
     is_sealed boolean not null default false
   );
   insert into pinion.meta (version) values (0);

   -- A removed record stays for a while with no value, so that the feed can tell of it.
   create table pinion.records (
     collection text collate "C",
     name text collate "C",
     value text,
     version xid8 not null default pg_current_xact_id(),
     used_at timestamptz,
     removed_at timestamptz,
     primary key (collection, name)
   );
   create index on pinion.records (version);
   create index on pinion.records (removed_at) where removed_at is not null;

   -- A row is a log with its lease, or a record's lock.
   create table pinion.leases (
     id bigint generated always as identity primary key,
     collection text collate "C" not null,
     name text collate "C" not null,
     is_log boolean not null,
     holder uuid,
     held_until timestamptz not null default '-infinity',
     appends integer not null default 0,
     unique (collection, name, is_log)
   ) with (fillfactor = 50);

   create table pinion.appends (
     log bigint references pinion.leases on delete cascade,
     serial integer,
     value text not null,
     primary key (log, serial)
   );

   create table pinion.history (
     key text collate "C" primary key,
     is_change boolean not null,
     bytes integer not null,
     caller text collate "C" not null,
     tool text collate "C" not null,
     credential text collate "C" not null,
     party text collate "C",
     value text not null
   );

   create table pinion.receipts (
     id uuid constraint once primary key,
     outcome integer not null,
     deadline timestamptz not null,
     made_at timestamptz not null default clock_timestamp(),
     constraint in_time check (made_at < deadline)
   );`,
];

export const SCHEMA_VERSION: number = STEPS.length;

/** The row of `pinion.meta`. */
export interface Meta {
  version: number;
  key_salt: string;
  key_check: string | null;
  /** Whether what was stored before the key has been encrypted too. */
  is_sealed: boolean;
}

export function versionProblem(version: number): string | undefined {
  if (version <= SCHEMA_VERSION) return undefined;
  return `has schema version ${version}, and this Pinion knows only ${SCHEMA_VERSION}. Upgrade Pinion.`;
}

/** The catalog is read with a query, since `to_regclass` may not see what was made during a wait for the lock. */
async function readMeta(connection: Connection): Promise<Meta | undefined> {
  const tables = await connection.query(`select from pg_tables where schemaname = 'pinion' and tablename = 'meta'`);
  return tables.length > 0 ? (await connection.query<Meta>('select * from pinion.meta'))[0] : undefined;
}

async function checkServer(connection: Connection, where: string): Promise<void> {
  const [{ major, encoding }] = (await connection.query(
    `select current_setting('server_version_num')::integer / 10000 as major, getdatabaseencoding() as encoding`,
  )) as [{ major: number; encoding: string }];
  if (major < OLDEST_SERVER) throw new UserError(`${where} is PostgreSQL ${major}. Use ${OLDEST_SERVER} or later.`);
  if (!['UTF8', 'SQL_ASCII'].includes(encoding))
    throw new UserError(`${where} has the encoding ${encoding}, which cannot hold all text. Make it with UTF8.`);
}

/** Brings the schema up to date, in one transaction. Of instances that start together, one does it. */
export async function migrate(connection: Connection, where: string): Promise<Meta> {
  const found = await readMeta(connection);
  if (found && found.version >= SCHEMA_VERSION) return found;
  await checkServer(connection, where);
  return connection.transaction('', async () => {
    await connection.query(`select pg_advisory_xact_lock(${SCHEMA_LOCK})`, undefined, LONG_STATEMENT_MS);
    // A user who was given the schema may have no right to make one.
    const schemas = await connection.query(`select from pg_namespace where nspname = 'pinion'`);
    if (schemas.length === 0) await connection.query('create schema pinion');
    for (let version = (await readMeta(connection))?.version ?? 0; version < SCHEMA_VERSION; version++) {
      const step = `${STEPS[version]}; update pinion.meta set version = ${version + 1}`;
      await connection.query(step, undefined, LONG_STATEMENT_MS);
    }
    return (await readMeta(connection)) as Meta;
  });
}

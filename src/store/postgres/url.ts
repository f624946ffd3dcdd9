// A connection URL, as libpq reads it. The reader of `pg` gives sslmode other meanings, and ignores what it does not know.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';

const FORM = /^\w+:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?(\[[^\]@]*\]|[^:/?@,]*)(?::(\d*))?(?:\/([^?@]*))?(?:\?([^@]*))?$/;
const PARAMETERS = [
  'host',
  'port',
  'dbname',
  'user',
  'password',
  'application_name',
  'options',
  'connect_timeout',
  'channel_binding',
  'sslmode',
  'sslrootcert',
  'sslcrl',
  'sslcert',
  'sslkey',
  'sslpassword',
] as const;
/** For each sslmode, whether each try uses TLS. */
const TRIES: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

export type Parameters = Partial<Record<(typeof PARAMETERS)[number], string>>;

const mistake = (problem: string): UserError => new UserError(`PINION_DATABASE_URL ${problem}.`);

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw mistake('has a % that begins no escape. Write a % itself as %25');
  }
}

function check({ sslmode = '', sslrootcert, channel_binding = 'prefer', port, connect_timeout }: Parameters): void {
  if (!Object.hasOwn(TRIES, sslmode)) throw mistake(`must have an sslmode of ${Object.keys(TRIES).join(', ')}`);
  if (sslrootcert === 'system' && sslmode !== 'verify-full')
    throw mistake('must have sslmode=verify-full, since it has sslrootcert=system');
  if (!['disable', 'prefer', 'require'].includes(channel_binding))
    throw mistake('must have a channel_binding of disable, prefer, require');
  if (!/^\d+$/.test(port ?? '') || Number(port) > 65_535) throw mistake('must have a port of up to 65535');
  if (!/^\d*$/.test(connect_timeout ?? '')) throw mistake('must have a connect_timeout in whole seconds');
}

/** No message quotes a value, since any may be part of a mistyped password. What the URL leaves out, `PG…` variables give. */
export function readUrl(url: string, env: NodeJS.ProcessEnv = process.env): Parameters {
  const [, user, password, host, port, dbname, query = ''] = FORM.exec(url) ?? [];
  if (host === undefined) {
    throw mistake(
      'must be postgres://USER:PASSWORD@HOST:PORT/DATABASE, with one host. In a value, write / as %2F, ? as %3F and @ as %40',
    );
  }
  const written = Object.entries({ user, password, host: host.replace(/^\[(.*)\]$/, '$1'), port, dbname });
  for (const pair of query.split('&').filter(Boolean)) {
    const [name = '', ...value] = (pair === 'ssl=true' ? 'sslmode=require' : pair).split('=');
    if (!PARAMETERS.some((known) => known === name)) {
      const hint = didYouMean(name, [...PARAMETERS]);
      throw mistake(`has an unknown parameter.${hint} Pinion knows ${PARAMETERS.join(', ')}`);
    }
    written.push([name, value.join('=')]);
  }
  const given: Parameters = Object.fromEntries(written.flatMap(([name, text]) => (text ? [[name, decode(text)]] : [])));
  for (const name of PARAMETERS) given[name] ??= env[`PG${name.toUpperCase()}`] || undefined;
  given.host ??= 'localhost';
  given.port ??= '5432';
  given.sslmode ??= given.sslrootcert === 'system' ? 'verify-full' : 'prefer';
  check(given);
  return given;
}

/** The files are read for each connection, so a renewed certificate needs no restart. */
function tlsOptions(parameters: Parameters): ConnectionOptions {
  const read = (name: keyof Parameters, usualName: string): Buffer | undefined => {
    const usual = join(homedir(), '.postgresql', usualName);
    const path = parameters[name] ?? (existsSync(usual) ? usual : undefined);
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      throw mistake(`has an ${name} that cannot be read: ${(error as Error).message}`);
    }
  };
  const { sslmode, sslrootcert, sslpassword } = parameters;
  const ca = sslrootcert === 'system' ? undefined : read('sslrootcert', 'root.crt');
  if (sslmode === 'verify-ca' && !ca) throw mistake('has sslmode=verify-ca, which needs sslrootcert=FILE');
  const [cert, key] = [read('sslcert', 'postgresql.crt'), read('sslkey', 'postgresql.key')];
  if (cert && !key) throw mistake('has an sslcert, which needs sslkey=FILE');
  return {
    ca,
    crl: read('sslcrl', 'root.crl'),
    ...(cert && { cert, key, passphrase: sslpassword }),
    rejectUnauthorized: sslmode === 'verify-full' || ca !== undefined,
    ...(sslmode !== 'verify-full' && { checkServerIdentity: (): undefined => undefined }),
  };
}

/** The TLS options to try, in order. `false` is no TLS. */
export function tlsTries(parameters: Parameters): (ConnectionOptions | false)[] {
  const tries = parameters.host?.startsWith('/') ? [false] : (TRIES[parameters.sslmode as string] as boolean[]);
  return tries.map((isTls) => isTls && tlsOptions(parameters));
}

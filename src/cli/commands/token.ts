import { randomBytes } from 'node:crypto';
import { type ConnectedClient, ConnectionStore } from '../../auth/oauth/connection-store.ts';
import { formatFor, hashOf, isExpired, type StoredToken, tokensIn } from '../../auth/tokens.ts';
import { log } from '../../base/log.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { commaListOf, Expected, type Reader, rights } from '../../config/values.ts';
import { isToolPattern } from '../../core/tool-patterns.ts';
import { setAsideHomesOf } from '../../gateway/leftovers/homes.ts';
import { openStore } from '../../store/open.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { table } from '../table.ts';
import { warnOfShortNames } from './short-names.ts';

const NAME = /^[A-Za-z\d][\w.@-]{0,63}$/;
const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800, y: 31_536_000 };

function expiry(text: string): string {
  const [, count, unit = ''] = /^([1-9]\d{0,4}) ?([smhdwy])$/i.exec(text) ?? [];
  if (count === undefined) throw new Expected('a time such as 90m, 12h or 30d');
  const seconds = Number(count) * (SECONDS[unit.toLowerCase()] as number);
  return new Date(Date.now() + 1000 * seconds).toISOString();
}

function toolPattern(text: string): string {
  if (isToolPattern(text)) return text;
  throw new Expected(
    `tools' names between commas, with * for any text and ! before those to deny, not ${JSON.stringify(text)}`,
  );
}

export async function create(invocation: Invocation): Promise<number> {
  const { words, flags, settings } = invocation;
  const [name = ''] = words;
  const flag = <Value>(key: string, read: Reader<Value>): Value | undefined => {
    try {
      return flags[key] === undefined ? undefined : read(String(flags[key]).trim());
    } catch (error) {
      throw error instanceof Expected ? new UserError(`--${key} must be ${error.message}.`) : error;
    }
  };
  if (!NAME.test(name)) {
    throw new UserError("A token's name may hold up to 64 letters, digits, and . _ @ - after the first.");
  }
  const token = `pinion_${randomBytes(32).toString('base64url')}`;
  const tools = flag('tools', commaListOf(toolPattern));
  const given = flag('rights', rights) ?? ['basic'];
  const stored: StoredToken = {
    format: formatFor(given, tools),
    name,
    sha256: hashOf(token),
    rights: given,
    tools,
    created_at: new Date().toISOString(),
    expires_at: flag('expires', expiry),
  };
  const created = await tokensIn(openStore(settings)).create(name, stored);
  if (!created) throw new UserError(`There is already a token named ${name}. Revoke it, or choose another name.`);
  await print(token);
  if (tools?.length === 0)
    log('warning', '--tools is empty, so the token can call nothing. Leave it out to allow all.');
  await warnOfShortNames(tools ?? [], invocation);
  return 0;
}

export async function list({ flags, settings }: Invocation): Promise<number> {
  const store = openStore(settings);
  const stored = tokensIn(store);
  await stored.rescan();
  const tokens = [...stored.records.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
  const row = (token: StoredToken): string[] => [
    token.name,
    token.rights.join(','),
    token.tools?.join(',') ?? '*',
    isExpired(token) ? 'expired' : (token.expires_at ?? 'never'),
  ];
  const clients = new ConnectionStore(store).connectedClients(stored.records);
  if (flags.json) {
    const shown = tokens.map(({ sha256: _hash, format: _format, ...token }) => token);
    await printJson({ tokens: shown, clients: clients.length > 0 ? clients : undefined });
    return 0;
  }
  if (tokens.length === 0) await print('There are no tokens.');
  else await print(table([['NAME', 'RIGHTS', 'TOOLS', 'EXPIRES'], ...tokens.map(row)]));
  if (clients.length > 0) await print(`\n${clientTable(clients)}`);
  return 0;
}

function clientTable(clients: ConnectedClient[]): string {
  const row = (client: ConnectedClient): string[] => [
    client.id,
    client.token,
    client.name,
    client.redirect_host,
    client.rights.join(','),
    client.refreshed_at,
  ];
  return table([['CLIENT', 'TOKEN', 'NAME', 'AT', 'RIGHTS', 'REFRESHED'], ...clients.map(row)]);
}

/** The callers that end with a token, which include its clients, or with one client. */
function callerIdsOf(name: string, tokens: ReadonlyMap<string, StoredToken>, connections: ConnectionStore): string[] {
  const idOf = (token: string): string => `${token}#${tokens.get(token)?.sha256.slice(0, 8)}`;
  const clients = connections.all.filter(({ id, token }) => (tokens.has(name) ? token : id) === name);
  const clientIds = clients.map(({ id, token }) => (token === null ? `PINION_TOKEN#${id}` : `${idOf(token)}/${id}`));
  return [idOf(name), ...clientIds];
}

export async function revoke({ words: [name = ''], settings }: Invocation): Promise<number> {
  const store = openStore(settings);
  const stored = tokensIn(store);
  await stored.rescan();
  const connections = new ConnectionStore(store);
  connections.refresh();
  const callerIds = callerIdsOf(name, stored.records, connections);
  const removed = NAME.test(name) ? await stored.remove(name) : false;
  if (removed) {
    for (const { id } of connections.madeWith(name)) await connections.remove(id);
  } else if (connections.find(name)) {
    await connections.remove(name);
  } else {
    const hint = didYouMean(name, [...stored.records.keys(), ...connections.all.map(({ id }) => id)]);
    throw new UserError(`There is no token named ${name} in ${store.placeOf('')}.${hint}`);
  }
  await print(`Revoked ${name}.`);
  const notice = setAsideHomesOf(settings.dataDir, name, callerIds);
  if (notice) await print(notice);
  return 0;
}

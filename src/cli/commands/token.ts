import type { ConnectedClient } from '../../auth/oauth/connection-store.ts';
import { createToken, listTokens, revokeToken, rotateToken, type ShownToken } from '../../auth/token-changes.ts';
import { isExpired } from '../../auth/tokens.ts';
import { sharedNow } from '../../base/clock.ts';
import { A_DURATION, durationMs } from '../../base/duration.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { commaListOf, Expected, type Reader, rights } from '../../config/values.ts';
import { isToolPattern } from '../../core/tool-patterns.ts';
import { setAsideHomesOf } from '../../gateway/leftovers/homes.ts';
import { openReadyStore } from '../../store/open.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { table } from '../table.ts';
import { warnOfShortNames } from './short-names.ts';

function duration(text: string): number {
  const ms = durationMs(text);
  if (ms === undefined) throw new Expected(A_DURATION);
  return ms;
}

function toolPattern(text: string): string {
  if (isToolPattern(text)) return text;
  throw new Expected(
    `tools' names between commas, with * for any text and ! before those to deny, not ${JSON.stringify(text)}`,
  );
}

function flag<Value>({ flags }: Invocation, key: string, read: Reader<Value>): Value | undefined {
  try {
    return flags[key] === undefined ? undefined : read(String(flags[key]).trim());
  } catch (error) {
    throw error instanceof Expected ? new UserError(`--${key} must be ${error.message}.`) : error;
  }
}

export async function create(invocation: Invocation): Promise<number> {
  const tools = flag(invocation, 'tools', commaListOf(toolPattern));
  const token = {
    name: invocation.words[0] ?? '',
    rights: flag(invocation, 'rights', rights) ?? ['basic'],
    tools,
    lifetimeMs: flag(invocation, 'expires', duration),
  };
  await print(await createToken(await openReadyStore(invocation.settings), token));
  if (tools?.length === 0)
    log('warning', '--tools is empty, so the token can call nothing. Leave it out to allow all.');
  await warnOfShortNames(tools ?? [], invocation);
  return 0;
}

export async function rotate(invocation: Invocation): Promise<number> {
  const [name = ''] = invocation.words;
  const rotation = { graceMs: flag(invocation, 'grace', duration), lifetimeMs: flag(invocation, 'expires', duration) };
  const store = await openReadyStore(invocation.settings);
  await print(await rotateToken(store, name, rotation));
  const clients = (await listTokens(store)).clients.filter(({ token }) => token === name).map(({ id }) => id);
  if (clients.length > 0) {
    log('warning', `its OAuth clients stay connected. To end one, give token revoke its id: ${clients.join(', ')}`);
  }
  return 0;
}

export async function list({ flags, settings }: Invocation): Promise<number> {
  const { tokens, clients } = await listTokens(await openReadyStore(settings));
  const row = (token: ShownToken): string[] => [
    token.name,
    token.rights.join(','),
    token.tools?.join(',') ?? '*',
    isExpired(token) ? 'expired' : (token.expires_at ?? 'never'),
  ];
  if (flags.json) {
    await printJson({ tokens, clients: clients.length > 0 ? clients : undefined });
    return 0;
  }
  if (tokens.length === 0) await print('There are no tokens.');
  else await print(table([['NAME', 'RIGHTS', 'TOOLS', 'EXPIRES'], ...tokens.map(row)]));
  for (const { name, old_ends_at = '' } of tokens) {
    if (Date.parse(old_ends_at) > sharedNow()) await print(`The old secret of ${name} works until ${old_ends_at}.`);
  }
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

export async function revoke({ words: [name = ''], settings }: Invocation): Promise<number> {
  const callerIds = await revokeToken(await openReadyStore(settings), name);
  await print(`Revoked ${name}.`);
  const notice = setAsideHomesOf(settings.dataDir, name, callerIds);
  if (notice) await print(notice);
  return 0;
}

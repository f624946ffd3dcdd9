// What a server leaves in the data folder, which the next one with its id must not inherit.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { signInsOf } from '../accounts/collection.ts';
import type { SignInService } from '../accounts/service.ts';
import type { Pins } from '../catalog/pins.ts';
import { namesIn } from '../names-in.ts';
import { isServerId, type ServerConfig } from '../settings/format.ts';
import { type Departures, tenantPath } from './departures.ts';
import { homesOf, removeHome } from './homes.ts';
import { setAsideFolder } from './set-aside.ts';

/** The part of the gateway that knows what servers keep. */
interface ServerData {
  readonly confinement: { readonly dataDir: string };
  readonly departures: Departures;
  readonly pins: Pins;
  readonly signIn: SignInService;
  has(id: string): boolean;
}

/** Deletes everybody's tokens for a server. Returns false if there were none. */
const removeSignIns = ({ departures }: ServerData, id: string): Promise<boolean> =>
  departures.store.drop(signInsOf(id));

/** For a server whose sign-ins are deleted next, whatever happens here. Says how it went, if it had tokens. */
export async function revokeSignIns(
  gateway: ServerData,
  id: string,
  config?: ServerConfig,
): Promise<string | undefined> {
  if (!gateway.departures.hasSignIns(id)) return undefined;
  try {
    return await gateway.signIn.revokeAll(id, config);
  } catch (error) {
    log('warning', `tokens for the server ${id} were not revoked: ${(error as Error).message}.`);
    return undefined;
  }
}

/** Deletes the homes and the pin that go by a name. Returns what it deleted. */
export async function removeData({ pins, confinement }: ServerData, name: string): Promise<string[]> {
  const removed: string[] = [];
  await rm(tenantPath(confinement.dataDir, name), { force: true });
  if (pins.has(name) && (await pins.store.remove(name))) removed.push(`pins/${name}.json`);
  if (await removeHome(homesOf(confinement.dataDir, name))) removed.push(`homes/${name}`);
  return removed;
}

/** Does nothing while a server has the id, even one whose file is damaged. Returns what it deleted. */
export async function removeLeftovers(gateway: ServerData, id: string, dataName?: string): Promise<string[]> {
  if (!isServerId(id) || gateway.has(id)) return [];
  const removed = await removeData(gateway, dataName ?? gateway.departures.nameOfDeclared(id));
  await revokeSignIns(gateway, id);
  if (await removeSignIns(gateway, id)) removed.push(signInsOf(id));
  return removed;
}

/** For a server that is about to be stored. Gives a sentence for each thing that it does to an earlier one's data. */
export async function makeWayFor(gateway: ServerData, config: ServerConfig): Promise<string[]> {
  const { id } = config;
  const { departures, confinement } = gateway;
  if (gateway.has(id)) return [];
  const notices: string[] = [];
  const name = departures.nameOfStored(config, true);
  const isAnother = !departures.isAsItWas(config, name);
  if (isAnother) notices.push(departures.evict(id, name) ?? '');
  if (isAnother && !departures.store.spansMachines) {
    const outcome = await revokeSignIns(gateway, id);
    if (outcome) notices.push(`An earlier server with the id ${id} was signed out. ${outcome}`);
    await removeSignIns(gateway, id);
  }
  if (name === id) await rm(tenantPath(confinement.dataDir, id), { force: true });
  return notices.filter(Boolean);
}

/** Deletes one folder of what was set aside. */
export async function discardSetAside({ confinement }: ServerData, name: string): Promise<void> {
  const folder = setAsideFolder(confinement.dataDir);
  const names = namesIn(folder);
  if (!names.includes(name)) {
    throw new UserError(`Nothing of that name is set aside. ${folder} holds: ${names.join(', ') || 'nothing'}.`);
  }
  await removeHome(join(folder, name));
}

/** Tokens are bound to the URL, so those for the old one would only lie about. */
export async function removeIfMoved(
  gateway: ServerData,
  config: ServerConfig,
  old: ServerConfig | undefined,
): Promise<void> {
  if (!old || old.url === config.url) return;
  await revokeSignIns(gateway, config.id, old);
  await removeSignIns(gateway, config.id);
}

// What a server leaves in the data folder, which the next one with its id must not inherit.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../base/log.ts';
import { isServerId, type ServerConfig } from './format.ts';
import type { Gateway } from './gateway.ts';
import { homesOf, removeHome } from './homes.ts';
import { signInsFolder } from './sign-in/folder.ts';

/** Deletes everybody's tokens for a server. Returns false if there were none. */
const removeSignIns = (dataDir: string, id: string): Promise<boolean> => removeHome(join(signInsFolder(dataDir), id));

/** For a server whose folder of sign-ins is deleted next, whatever happens here. Says how it went, if it had tokens. */
export async function revokeSignIns(gateway: Gateway, id: string, config?: ServerConfig): Promise<string | undefined> {
  if (!existsSync(join(signInsFolder(gateway.confinement.dataDir), id))) return undefined;
  const [signIns, { endSignIns }] = await Promise.all([gateway.signIns(), import('./sign-in/ending.ts')]);
  try {
    return (await endSignIns(signIns, id, config, signIns.filesOf(id))).outcome;
  } catch (error) {
    log('warning', `tokens for the server ${id} were not revoked: ${(error as Error).message}.`);
    return undefined;
  }
}

/** Does nothing while a server has the id, even one whose file is damaged. Returns the names of what it deleted. */
export async function removeLeftovers(gateway: Gateway, id: string): Promise<string[]> {
  const { store, pins, confinement } = gateway;
  gateway.refresh();
  if (!isServerId(id) || store.records.has(id) || store.damaged.has(id) || gateway.sourceOf(id)) return [];
  const removed: string[] = [];
  const pin = `pins/${id}.json`;
  // Opening the pins starts a watcher, which only a pinned server needs.
  if (existsSync(join(confinement.dataDir, pin)) && (await pins.store.remove(id))) removed.push(pin);
  if (await removeHome(homesOf(confinement.dataDir, id))) removed.push(`homes/${id}`);
  await revokeSignIns(gateway, id);
  if (await removeSignIns(confinement.dataDir, id)) removed.push(`sign-ins/${id}`);
  return removed;
}

/** Tokens are bound to the URL, so those for the old one would only lie about. */
export async function removeIfMoved(
  gateway: Gateway,
  config: ServerConfig,
  old: ServerConfig | undefined,
): Promise<void> {
  if (!old || old.url === config.url) return;
  await revokeSignIns(gateway, config.id, old);
  await removeSignIns(gateway.confinement.dataDir, config.id);
}

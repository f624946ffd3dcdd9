// Changing a stored server's settings, for someone who is not shown its secrets.
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { ToolResult } from '../../core/result.ts';
import { digest } from '../catalog/names.ts';
import type { Gateway } from '../gateway.ts';
import type { ServerConfig } from '../settings/format.ts';
import { masked, unmasked } from '../settings/masked.ts';
import { add, findServer, refuseIfDeclared } from './management.ts';

const isEmpty = (value: unknown): boolean => Object.keys(value ?? {}).length === 0;

async function storedServer(gateway: Gateway, id: string): Promise<ServerConfig> {
  refuseIfDeclared(gateway, id);
  // Another instance may only just have changed it.
  await gateway.store.rescan();
  findServer(gateway, { server_id: id });
  return gateway.store.records.get(id) as ServerConfig;
}

/** The stamp is made of what is shown, so it tells nothing of a secret. */
function shown(config: ServerConfig): { settings: JsonObject; stamp: string } {
  const { settings } = masked(config);
  return { settings, stamp: digest(JSON.stringify(settings)) };
}

export const settingsToEdit = async (gateway: Gateway, id: string): Promise<JsonObject> =>
  shown(await storedServer(gateway, id));

/** `edited` takes the place of all the settings that had this stamp. */
export async function editServer(gateway: Gateway, edited: JsonObject, stamp: string): Promise<ToolResult> {
  const old = await storedServer(gateway, String(edited.id));
  if (shown(old).stamp !== stamp) {
    throw new UserError(
      `Nothing was saved, as ${old.id} has been changed since you chose Edit. Cancel, and edit it again.`,
    );
  }
  // What a new server gets by default, or an empty list in place of none, would restart this one for nothing.
  const defaults = { references: old.references, ...(old.command !== undefined && { cwd: undefined }) };
  const empties = (['args', 'env', 'headers'] as const).filter((key) => isEmpty(edited[key]) && isEmpty(old[key]));
  const settings = {
    ...defaults,
    ...unmasked(edited, old),
    ...Object.fromEntries(empties.map((key) => [key, old[key]])),
  };
  return add(gateway, settings, 'changed');
}

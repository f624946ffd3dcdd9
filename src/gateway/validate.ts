import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { formatFor, readServer, SERVER_FIELDS, type ServerConfig } from './format.ts';

/** Checks a new server's settings. Unknown keys are dropped. */
export function validateServer(given: JsonObject): ServerConfig {
  const known = Object.entries(given).filter(
    ([key, value]) => value !== undefined && (Object.hasOwn(SERVER_FIELDS, key) || key === 'references'),
  );
  try {
    return readServer({ format: formatFor(given), ...Object.fromEntries(known) }, String(given.id));
  } catch (error) {
    throw new UserError(
      (error as Error).message.replace(/must match pattern .*/, 'may hold only letters, digits, - and single _'),
    );
  }
}

/** A server that is replaced keeps its names. With another prefix it is a newcomer to the names that it asks for. */
export function addedAt(config: ServerConfig, old: ServerConfig | undefined): string | undefined {
  return old && old.prefix === config.prefix ? old.added_at : new Date().toISOString();
}

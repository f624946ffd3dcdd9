import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { HOST_RULE_FORM, parseHostRule } from '../sandbox/egress/host-list.ts';
import { formatFor, readServer, SERVER_FIELDS, type ServerConfig } from './format.ts';

function checkHosts({ confine }: ServerConfig): void {
  const bad = confine?.hosts?.find((host) => parseHostRule(host) === undefined);
  if (bad !== undefined) throw new Error(`${JSON.stringify(bad)} in confine.hosts must be ${HOST_RULE_FORM}`);
}

/** Checks a new server's settings. Unknown keys are dropped. */
export function validateServer(given: JsonObject): ServerConfig {
  const known = Object.entries(given).filter(
    ([key, value]) => value !== undefined && (Object.hasOwn(SERVER_FIELDS, key) || key === 'references'),
  );
  try {
    const config = readServer({ format: formatFor(given), ...Object.fromEntries(known) }, String(given.id));
    checkHosts(config);
    return config;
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

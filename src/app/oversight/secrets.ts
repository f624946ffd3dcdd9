// Which values are secrets, for the history and the audit log. This file is loaded only once one of them needs it.

import type { Gateway } from '../../gateway/gateway.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import { secretsOf } from '../../gateway/settings/secrets.ts';
import { headerSecrets } from '../../telemetry/otel/header-secrets.ts';
import { isSecretField } from '../../telemetry/secret-names.ts';

/** A shorter value, such as `true`, would turn up by chance. */
const SHORTEST_VARIABLE = 6;

/** Where the secrets are, besides the environment. */
export interface Secrets {
  gateway?: Gateway;
  token: string | undefined;
}

export function knownSecrets({ gateway, token }: Secrets): () => string[] {
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    isSecretField(name, value) && value.length >= SHORTEST_VARIABLE ? [value] : [],
  );
  variables.push(...headerSecrets(process.env).filter(({ length }) => length >= SHORTEST_VARIABLE));
  const own = token?.trim() ? [token.trim(), ...variables] : variables;
  const byServer = new WeakMap<ServerConfig, string[]>();
  const ofServer = (config: ServerConfig): string[] => {
    const secrets = byServer.get(config) ?? secretsOf(config);
    byServer.set(config, secrets);
    return secrets;
  };
  return (): string[] => [...own, ...(gateway?.servers ?? []).flatMap(({ config }) => ofServer(config))];
}

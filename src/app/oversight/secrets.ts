// Which values are secrets, for the history and the audit log. This file is loaded only once one of them needs it.

import { unescape as decoded } from 'node:querystring';
import type { Settings } from '../../config/options.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import { secretsOf } from '../../gateway/settings/secrets.ts';
import { headerSecrets } from '../../telemetry/otel/header-secrets.ts';
import { isSecretField } from '../../telemetry/secret-names.ts';

/** A shorter value, such as `true`, would turn up by chance. */
const SHORTEST_VARIABLE = 6;

const isLongEnough = ({ length }: string): boolean => length >= SHORTEST_VARIABLE;

/** Where the secrets are, besides the environment. */
export interface Secrets {
  gateway?: Gateway;
  signIn?: { readonly tokens: string[] };
  token: string | undefined;
  settings: Settings;
}

function databaseSecrets({ databaseUrl, databaseKey }: Settings): string[] {
  const passwords = [/:\/\/[^/:]*:([^/]*)@/, /[?&]password=([^&]*)/].flatMap(
    (place) => place.exec(databaseUrl)?.[1] ?? [],
  );
  return [databaseKey, ...passwords, ...passwords.map((password) => decoded(password))];
}

export function knownSecrets({ gateway, signIn, token, settings }: Secrets): () => string[] {
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    isSecretField(name, value) && isLongEnough(value) ? [value] : [],
  );
  const others = [...headerSecrets(process.env), ...databaseSecrets(settings)];
  variables.push(...others.filter(isLongEnough));
  const own = token?.trim() ? [token.trim(), ...variables] : variables;
  const byServer = new WeakMap<ServerConfig, string[]>();
  const ofServer = (config: ServerConfig): string[] => {
    const secrets = byServer.get(config) ?? secretsOf(config);
    byServer.set(config, secrets);
    return secrets;
  };
  return (): string[] => [
    ...own,
    ...(signIn?.tokens ?? []).filter(isLongEnough),
    ...(gateway?.servers ?? []).flatMap(({ config }) => ofServer(config)),
  ];
}

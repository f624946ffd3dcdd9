// Reads the OAuth settings of a host's entry: `oauth` in most hosts, `auth` in Cursor, and `scopes` in Codex.
import { resolve } from 'node:path';
import type { JsonObject } from '../../base/json.ts';
import { isObject } from '../../base/json.ts';
import { Fields } from './fields.ts';
import type { Variables } from './variables.ts';

const TEXT_KEYS = ['client_id', 'client_secret', 'private_key', 'key_id', 'client_metadata_url', 'grant', 'issuer'];

/** Claude Code has them in one string. */
function scopesIn(fields: Fields): unknown {
  const scopes = fields.take('scopes');
  return typeof scopes === 'string' ? scopes.split(' ').filter(Boolean) : scopes;
}

/** Gives `undefined` if the entry has none. */
export function oauthSettings(entry: Fields, variables: Variables, workspace: string): JsonObject | undefined {
  const key = entry.has('auth') && !entry.has('oauth') ? 'auth' : 'oauth';
  const given = entry.take(key) ?? {};
  // `true` asks only for what Pinion does anyway.
  if (!isObject(given) && given !== true) throw new Error(`"${key}" must be an object`);
  const fields = entry.within(key, new Fields(isObject(given) ? given : {}));
  const texts = TEXT_KEYS.map((name) => [name, fields.text(name)]);
  const keyFile = fields.text('private_key_file');
  const keyPath = keyFile && variables.inPath(keyFile);
  const port = fields.number('callbackPort');
  fields.flag('enabled');
  const settings = Object.entries({
    ...Object.fromEntries(texts.map(([name, text]) => [name, text && variables.inValue(text)])),
    private_key_file: keyPath && (keyPath.startsWith('$') ? keyPath : resolve(workspace, keyPath)),
    scopes: scopesIn(fields) ?? scopesIn(entry),
    redirect_uri: fields.text('redirect_uri') ?? (port && `http://localhost:${port}/callback`),
  }).filter(([, value]) => value !== undefined);
  return settings.length > 0 ? Object.fromEntries(settings) : undefined;
}

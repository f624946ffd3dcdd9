// Expands ${VAR} references in a server's settings, and keeps its secrets out of what is printed.
import { isObject } from '../../base/json.ts';
import { KEY_IN_PATH } from '../../base/url-keys.ts';
import { inheritedEnvironment } from '../../sandbox/environment.ts';
import type { ServerConfig } from './format.ts';
import { namedSecretsIn, possibleSecretsIn, replaceRanges } from './secret-ranges.ts';

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const PASSED_ON = /^\$\{(\w+):-\}$/;
const SHORTEST_SECRET = 6;
const HIDDEN = '[hidden]';

export function expandReferences(text: string, onValue: (value: string) => void = (): void => {}): string {
  return text.replace(REFERENCE, (_, name: string, fallback: string | undefined) => {
    const variable = inheritedEnvironment()[name];
    // As in a shell, the fallback replaces an empty value too.
    const value = variable || (fallback ?? variable);
    if (value === undefined) {
      throw new Error(
        `it refers to the variable ${name}, which is not set. Set that for Pinion; its own PINION_ ones are never passed on`,
      );
    }
    if (name !== 'HOME') onValue(value);
    return value;
  });
}

/** The settings with their references expanded. `onValue` is called with each value that is filled in. */
export function expandConfig(config: ServerConfig, onValue: (value: string) => void = (): void => {}): ServerConfig {
  if (config.references === undefined) return config;
  const expand = (text: string): string => expandReferences(text, onValue);
  const expandValues = (record: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, expand(value)]));
  // Some servers, such as mcp-remote, fill in their arguments from the variables that they are given.
  const expandArgument = (text: string): string =>
    text.replace(REFERENCE, (reference: string, name: string, fallback: string | undefined) => {
      const isServers = fallback === undefined && name in (config.env ?? {}) && !(name in inheritedEnvironment());
      return isServers ? reference : expand(reference);
    });
  const { command, args, cwd, url, openapi } = config;
  // An API's key may go in its URL, as a login or in the query, whatever characters it has.
  const expandUrl = (text: string): string =>
    text.replace(REFERENCE, (reference: string, _name: string, _fallback: string, at: number) => {
      const isKey = text.slice(0, at).includes('?') || /^[^/?]*@/.test(text.slice(at));
      return isKey ? encodeURIComponent(expand(reference)) : expand(reference);
    });
  const ofApi = openapi && { openapi: expandUrl(openapi), url: url && expandUrl(url) };
  const others =
    config.references === 'values'
      ? {}
      : {
          command: command && expand(command),
          args: args?.map(expandArgument),
          cwd: cwd && expand(cwd),
          url: url && expand(url),
        };
  const expandSetting = (value: unknown): unknown => {
    if (typeof value === 'string') return expand(value);
    return isObject(value) ? expandValues(value as Record<string, string>) : value;
  };
  const oauth =
    config.oauth && Object.fromEntries(Object.entries(config.oauth).map(([key, value]) => [key, expandSetting(value)]));
  // As in Codex, a variable that is only passed on is left out while it is unset, and so is its header.
  const withoutUnset = (record: Record<string, string> = {}): Record<string, string> => {
    const isKept = ([, value]: [string, string]): boolean => {
      const name = config.references === 'values' ? PASSED_ON.exec(value)?.[1] : undefined;
      return name === undefined || name in inheritedEnvironment();
    };
    return expandValues(Object.fromEntries(Object.entries(record).filter(isKept)));
  };
  return {
    ...config,
    env: withoutUnset(config.env),
    headers: withoutUnset(config.headers),
    oauth,
    ...others,
    ...ofApi,
  };
}

/** The names of the variables that a server's settings refer to. */
export function referencedVariables(config: ServerConfig): string[] {
  return [...JSON.stringify(config).matchAll(REFERENCE)].map(([, name]) => name as string);
}

/** Every value in the settings that may be a secret. */
export function secretsOf(stored: ServerConfig): string[] {
  const secrets: string[] = [];
  let config = stored;
  try {
    config = expandConfig(stored, (value) => secrets.push(value));
  } catch {
    // A variable is missing, so the server cannot have started. The stored values are all there is to hide.
  }
  const words = [...(config.args ?? []), config.url ?? '', config.openapi ?? ''];
  for (const [index, word] of words.entries()) {
    secrets.push(...namedSecretsIn(word, words[index - 1]).map((range) => word.slice(...range)));
  }
  const headers = Object.values(config.headers ?? {}).flatMap((value) => [value, ...value.split(' ').slice(1)]);
  const { client_secret = '', private_key = '' } = config.oauth ?? {};
  const candidates = [...secrets, client_secret, private_key, ...Object.values(config.env ?? {}), ...headers];
  return candidates.filter((secret) => secret.length >= SHORTEST_SECRET);
}

export function redact(text: string, config: ServerConfig): string {
  return secretsOf(config)
    .sort((one, other) => other.length - one.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

/** The server's URL or command, safe to show. Some services put a key in the URL's path or query. */
export function shownTarget(config: ServerConfig, address: string | undefined = config.url): string {
  const url = address
    ?.replace(/\/\/[^/]*@/, '//')
    .replace(/\?.*/, `?${HIDDEN}`)
    .replace(KEY_IN_PATH, HIDDEN);
  // A short secret is hidden only where it stands, since its letters may be anywhere.
  const shown = (word: string, at: number, words: string[]): string =>
    replaceRanges(word, possibleSecretsIn(word, words[at - 1]), () => HIDDEN);
  return redact(url ?? [config.command, ...(config.args ?? []).map(shown)].join(' '), config);
}

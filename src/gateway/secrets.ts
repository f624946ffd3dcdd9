// A server's settings with their references filled in, and the means to keep its secrets out of what is printed.
import { inheritedEnvironment } from '../sandbox/environment.ts';
import type { ServerConfig } from './format.ts';

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const SECRET_NAME = /key|token|secret|passw|auth|credential/i;
const SHORTEST_SECRET = 6;
const HIDDEN = '[hidden]';

function fill(text: string, found: (value: string) => void): string {
  return text.replace(REFERENCE, (_, name: string, fallback: string | undefined) => {
    const value = inheritedEnvironment()[name] || (fallback ?? inheritedEnvironment()[name]);
    if (value === undefined)
      throw new Error(
        `it refers to the variable ${name}. Set that for Pinion; its own PINION_ ones are never passed on`,
      );
    if (name !== 'HOME') found(value);
    return value;
  });
}

/** `found` hears each value that a reference stands for. */
export function resolved(config: ServerConfig, found: (value: string) => void = (): void => {}): ServerConfig {
  if (config.references === undefined) return config;
  const one = (text: string): string => fill(text, found);
  const values = (record: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, one(value)]));
  const { command, args, cwd, url } = config;
  const others =
    config.references === 'values'
      ? {}
      : { command: command && one(command), args: args?.map(one), cwd: cwd && one(cwd), url: url && one(url) };
  return { ...config, env: values(config.env), headers: values(config.headers), ...others };
}

function secretsOf(stored: ServerConfig): string[] {
  const secrets: string[] = [];
  let config = stored;
  try {
    config = resolved(stored, (value) => secrets.push(value));
  } catch {
    // It cannot have been started, then.
  }
  const words = [...(config.args ?? []), config.url ?? ''];
  for (const [index, word] of words.entries()) {
    if (words[index - 1]?.startsWith('-') && SECRET_NAME.test(words[index - 1] as string)) secrets.push(word);
    for (const [, password] of word.matchAll(/:\/\/[^/:@]*:([^/@]+)@/g)) secrets.push(password as string);
    for (const [, name = '', value = ''] of word.matchAll(/([\w-]+)[=:] ?([^&]+)/g))
      if (SECRET_NAME.test(name)) secrets.push(value);
  }
  const headers = Object.values(config.headers ?? {}).flatMap((value) => [value, ...value.split(' ').slice(1)]);
  return [...secrets, ...Object.values(config.env ?? {}), ...headers].filter(
    (secret) => secret.length >= SHORTEST_SECRET,
  );
}

export function redacted(text: string, config: ServerConfig): string {
  return secretsOf(config)
    .sort((one, other) => other.length - one.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

/** Some services put the key in the path or the query. */
export function shownTarget(config: ServerConfig): string {
  const url = config.url
    ?.replace(/\/\/[^/]*@/, '//')
    .replace(/\?.*/, `?${HIDDEN}`)
    .replace(/\/[\w=-]{20,}/g, `/${HIDDEN}`);
  return redacted(url ?? [config.command, ...(config.args ?? [])].join(' '), config);
}

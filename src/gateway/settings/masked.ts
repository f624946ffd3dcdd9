// A server's settings with a numbered mark in place of each secret, so that someone can edit them and see none.
import { isObject, type JsonObject } from '../../base/json.ts';
import { KEY_IN_PATH } from '../../base/url-keys.ts';
import { UserError } from '../../base/user-error.ts';
import { SERVER_FIELDS, type ServerConfig } from './format.ts';
import { secretsOf } from './secrets.ts';

type Range = [start: number, end: number];

const MARK = /\[hidden (\d+)\]/g;
const MAY_HOLD_SECRETS = /^(command|args|cwd|url|openapi|env|headers|oauth)\b/;
const IS_SECRET = /^(env\.|headers\.|oauth\.(client_secret|private_key)$)/;
/** The name of a variable is no secret. */
const ONLY_REFERENCE = /^((Bearer|Basic|Token) )?\$\{(env:)?\w+(:-)?\}$/i;
const URL_IN_TEXT = /\w+:\/\/\S+/g;
/** A login, each value of the query or the fragment, and each part of those that is no pair. */
const SECRETS_IN_URL: RegExp[] = [
  /(?<=:\/\/)[^/]+(?=@)/g,
  /(?<=[?&#][^=&#]*=)[^&#]+/g,
  /(?<=[?&#])[^=&#]+(?=[&#]|$)/g,
  KEY_IN_PATH,
];

function mapTexts(value: unknown, change: (text: string, path: string) => string, path: string = ''): unknown {
  if (typeof value === 'string') return change(value, path);
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change, path));
  if (!isObject(value)) return value;
  const prefix = path && `${path}.`;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapTexts(each, change, prefix + key)]));
}

function rangesOf(pattern: RegExp, text: string, offset: number = 0): Range[] {
  const found = [...text.matchAll(pattern)].filter(([match]) => !ONLY_REFERENCE.test(match));
  return found.map(({ 0: match, index }): Range => [offset + index, offset + index + match.length]);
}

/** In order, and none overlaps another. */
function secretRanges(text: string, path: string, known: string[]): Range[] {
  // A text that only looks like a mark is hidden too, and so comes back as it was.
  const ranges = rangesOf(IS_SECRET.test(path) ? /.+/gs : MARK, text);
  for (const { 0: url, index } of text.matchAll(URL_IN_TEXT)) {
    ranges.push(...SECRETS_IN_URL.flatMap((pattern) => rangesOf(pattern, url, index)));
  }
  for (const secret of known) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
      ranges.push([at, at + secret.length]);
  }
  const merged: Range[] = [];
  for (const [start, end] of ranges.sort(([one], [other]) => one - other)) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** The settings that `mcp add` takes. `[hidden 1]` stands for the first of `secrets`. */
export function masked(config: ServerConfig): { settings: JsonObject; secrets: string[] } {
  const known = secretsOf(config).filter((secret) => !ONLY_REFERENCE.test(secret));
  const secrets: string[] = [];
  const mask = (text: string, path: string): string => {
    let result = '';
    let copied = 0;
    for (const [start, end] of MAY_HOLD_SECRETS.test(path) ? secretRanges(text, path, known) : []) {
      result += `${text.slice(copied, start)}[hidden ${secrets.push(text.slice(start, end))}]`;
      copied = end;
    }
    return result + text.slice(copied);
  };
  const given = Object.entries(config).filter(([key]) => Object.hasOwn(SERVER_FIELDS, key));
  return { settings: mapTexts(Object.fromEntries(given), mask) as JsonObject, secrets };
}

/** Puts the secrets of `old` back. Throws for a mark that has been moved to where its secret would be shown. */
export function unmasked(edited: JsonObject, old: ServerConfig): JsonObject {
  const { secrets } = masked(old);
  const used: [mark: string, secret: string, path: string, text: string][] = [];
  const unmask = (text: string, path: string): string => {
    if (!MAY_HOLD_SECRETS.test(path)) return text;
    const whole = text.replace(MARK, (mark, number) => secrets[number - 1] ?? mark);
    for (const [mark, number] of text.matchAll(MARK)) {
      const secret = secrets[Number(number) - 1];
      if (secret === undefined) throw new UserError(`${mark} in "${path}" stands for nothing. Type the value itself.`);
      used.push([mark, secret, path, whole]);
    }
    return whole;
  };
  const settings = mapTexts(edited, unmask) as JsonObject;
  const known = secretsOf(settings as unknown as ServerConfig);
  for (const [mark, secret, path, text] of used) {
    if (secretRanges(text, path, known).some(([start, end]) => text.slice(start, end).includes(secret))) continue;
    throw new UserError(
      `${mark} would no longer be hidden where it stands in "${path}". Put it back, or type its value.`,
    );
  }
  return settings;
}

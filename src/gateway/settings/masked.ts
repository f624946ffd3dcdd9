// A server's settings with a numbered mark in place of each secret, so that someone can edit them and see none.
import { isObject, type JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { SERVER_FIELDS, type ServerConfig } from './format.ts';
import { possibleSecretsIn, type Range, rangesOf, replaceRanges } from './secret-ranges.ts';
import { secretsOf } from './secrets.ts';

const MARK = /\[hidden (\d+)\]/g;
const MAY_HOLD_SECRETS = /^(command|args|cwd|url|openapi|env|headers|oauth)\b/;
const IS_SECRET = /^(env\.|headers\.|oauth\.(client_secret|private_key)$)/;
/** The name of a variable is no secret. */
const ONLY_REFERENCE = /^((Bearer|Basic|Token) )?\$\{(env:)?\w+(:-)?\}$/i;

/** `previous` is the text before this one in a list. */
type Change = (text: string, path: string, previous: string | undefined) => string;

/** Changes each text that may hold a secret. */
function mapTexts(value: unknown, change: Change, path: string = '', previous?: string): unknown {
  if (typeof value === 'string') return MAY_HOLD_SECRETS.test(path) ? change(value, path, previous) : value;
  if (Array.isArray(value)) return value.map((each, at) => mapTexts(each, change, path, value[at - 1]));
  if (!isObject(value)) return value;
  const prefix = path && `${path}.`;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapTexts(each, change, prefix + key)]));
}

/** The settings that `mcp add` takes. `[hidden 1]` stands for the first of `secrets`. */
export function masked(config: ServerConfig): { settings: JsonObject; secrets: string[]; paths: string[] } {
  const known = secretsOf(config);
  const secrets: string[] = [];
  const paths: string[] = [];
  const mask: Change = (text, path, previous) => {
    // A text that only looks like a mark is hidden too, and so comes back as it was.
    const ranges: Range[] = IS_SECRET.test(path) ? [[0, text.length]] : rangesOf(MARK, text);
    ranges.push(...possibleSecretsIn(text, previous));
    for (const secret of known) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
        ranges.push([at, at + secret.length]);
    }
    return replaceRanges(text, ranges, (part) => {
      if (ONLY_REFERENCE.test(part)) return part;
      paths.push(path);
      return `[hidden ${secrets.push(part)}]`;
    });
  };
  const given = Object.entries(config).filter(([key]) => Object.hasOwn(SERVER_FIELDS, key));
  return { settings: mapTexts(Object.fromEntries(given), mask) as JsonObject, secrets, paths };
}

/** Puts the secrets of `old` back. Throws for a mark that has been moved to where its secret would be shown. */
export function unmasked(edited: JsonObject, old: ServerConfig): JsonObject {
  const { secrets } = masked(old);
  const used: [mark: string, secret: string, path: string][] = [];
  const unmask: Change = (text, path) =>
    text.replace(MARK, (mark, number) => {
      const secret = secrets[number - 1];
      if (secret === undefined) throw new UserError(`${mark} in "${path}" stands for nothing. Type the value itself.`);
      used.push([mark, secret, path]);
      return secret;
    });
  const settings = mapTexts(edited, unmask) as JsonObject;
  const now = masked(settings as unknown as ServerConfig);
  for (const [mark, secret, path] of used) {
    if (now.secrets.some((hidden, at) => now.paths[at] === path && hidden.includes(secret))) continue;
    throw new UserError(
      `${mark} would no longer be hidden where it stands in "${path}". Put it back, or type its value.`,
    );
  }
  return settings;
}

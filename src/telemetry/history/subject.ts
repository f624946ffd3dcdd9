// What a record of a change says of the thing that was changed. Any other argument, flag or word may be a secret.
import type { JsonObject } from '../../base/json.ts';

const SHOWN: readonly string[] = [
  ...['command', 'url', 'openapi', 'tool', 'cron', 'grants', 'replace', 'purge'],
  ...['rights', 'tools', 'expires', 'grace', 'caller', 'all'],
];

/** Some services put a key in a URL's path or query. */
export const withoutPath = (word: string): string => word.replace(/^(\w+:\/\/)(?:[^/]*@)?([^/?#]*).*/s, '$1$2');

/** For a command's flags, or a tool's arguments. */
export function shownSettings(given: JsonObject): string[] {
  return SHOWN.flatMap((name) => {
    const value = given[name];
    if (!value || (typeof value === 'object' && !Array.isArray(value))) return [];
    return value === true ? `--${name}` : `--${name} ${withoutPath(String(value))}`;
  });
}

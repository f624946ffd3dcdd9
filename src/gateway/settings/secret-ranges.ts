// Where a secret may stand in a command's argument or a URL.
import { KEY_IN_PATH } from '../../base/url-keys.ts';

export type Range = [start: number, end: number];

const SECRET_NAME = /key|token|secret|passw|auth|credential/i;
const PASSWORD_IN_URL = /(?<=:\/\/[^/:@]*:)[^/@]+(?=@)/g;
/** A name, and what leads to its value, as in `name=`, `Name: ` and JSON's `"name": "`. */
const NAME = /(?<![\w-])([\w-]+)(?:(["'])\s*:\s*\2|[=:] ?)/g;
const VALUE: Record<string, RegExp> = { '"': /(?:[^"\\]|\\.)*/sy, "'": /[^']*/y, '': /[^&]*/y };
const URL_IN_TEXT = /(?<!\w)\w+:\/\/\S+/g;
/** A login, each value of the query or the fragment, each part of those that is no pair, and a key in the path. */
const PRIVATE_IN_URL: RegExp[] = [
  /(?<=:\/\/)[^/]+(?=@)/g,
  /(?<=[?&#][^=&#]*=)[^&#]+/g,
  /(?<=[?&#])[^=&#]+(?=[&#]|$)/g,
  KEY_IN_PATH,
];

export function rangesOf(pattern: RegExp, text: string, offset: number = 0): Range[] {
  return [...text.matchAll(pattern)].map(
    ({ 0: match, index }): Range => [offset + index, offset + index + match.length],
  );
}

/** What its name, or the flag before it, says is a secret. */
export function namedSecretsIn(word: string, previous: string = ''): Range[] {
  const ranges = rangesOf(PASSWORD_IN_URL, word);
  if (/^-[\w-]+$/.test(previous) && SECRET_NAME.test(previous)) ranges.push([0, word.length]);
  for (const { 0: lead, 1: name = '', 2: quote = '', index } of word.matchAll(NAME)) {
    if (!SECRET_NAME.test(name)) continue;
    const value = VALUE[quote] as RegExp;
    value.lastIndex = index + lead.length;
    value.test(word);
    ranges.push([index + lead.length, value.lastIndex]);
  }
  return ranges;
}

/** Those, and the parts of any URL that may be secrets too. */
export function possibleSecretsIn(word: string, previous?: string): Range[] {
  const inUrls = [...word.matchAll(URL_IN_TEXT)].flatMap(({ 0: url, index }) =>
    PRIVATE_IN_URL.flatMap((pattern) => rangesOf(pattern, url, index)),
  );
  return [...namedSecretsIn(word, previous), ...inUrls];
}

/** Ranges that overlap or touch are replaced as one. */
export function replaceRanges(text: string, ranges: Range[], replace: (part: string) => string): string {
  const merged: Range[] = [];
  for (const [start, end] of ranges.toSorted(([one], [other]) => one - other)) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else if (end > start) merged.push([start, end]);
  }
  const parts = merged.map(
    ([start, end], at) => text.slice(merged[at - 1]?.[1] ?? 0, start) + replace(text.slice(start, end)),
  );
  return parts.join('') + text.slice(merged.at(-1)?.[1] ?? 0);
}

// The config's `oauth-claims`: which rights and tools the claims of a provider's JWT give.

import { fitsWildcard } from '../../base/glob.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { RIGHTS, type Right } from '../../core/rights.ts';
import { isToolPattern } from '../../core/tool-patterns.ts';

const KEYS: string[] = ['when', 'rights', 'tools'];
const EXAMPLE = '{"when": {"groups": "ops"}, "rights": ["basic", "gateway"]}';
/** The claims that hold a list as one text, with spaces between its items. */
const SCOPE_CLAIMS: readonly string[] = ['scope', 'scp'];
const PLAIN_SCOPE = /^[!#-)+-[\]-~]+$/;

export interface ClaimRule {
  /** Each claim must have a value that fits one of its patterns. */
  when: [claim: string, patterns: string[]][];
  rights: Right[];
  tools: string[] | undefined;
}

/** Without rules, a JWT gets what `token create` gives without flags. */
const DEFAULT_RULE: ClaimRule = { when: [], rights: ['basic'], tools: undefined };

const isPlain = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value);

/** A list may also be written as its flag would be, with commas. */
function textsIn(value: unknown): string[] | undefined {
  const items = typeof value === 'string' ? value.split(',') : value;
  const isList = Array.isArray(items) && items.every((item) => typeof item === 'string');
  return isList ? items.map((item) => item.trim()) : undefined;
}

function readWhen(when: unknown): ClaimRule['when'] {
  if (!isObject(when)) throw new Error('"when" must be an object, such as {"groups": "ops"}.');
  return Object.entries(when).map(([claim, wanted]) => {
    const patterns = [wanted].flat();
    if (patterns.length === 0 || !patterns.every(isPlain)) {
      const nested = 'For a claim inside another, write "outer.inner"';
      throw new Error(`the claim ${JSON.stringify(claim)} needs a value or a list of values. ${nested}.`);
    }
    if (SCOPE_CLAIMS.includes(claim) && patterns.some((pattern) => String(pattern).includes(' '))) {
      throw new Error(`a value of "${claim}" is one scope, with no space. A list matches any of several.`);
    }
    return [claim, patterns.map(String)];
  });
}

function readRights(given: unknown): Right[] {
  const names = textsIn(given)?.map((name) => name.toLowerCase());
  if (names === undefined) throw new Error('"rights" must be a list, such as ["basic"], or [] to refuse the caller.');
  const unknown = names.find((name) => !RIGHTS.includes(name as Right));
  if (unknown === undefined) return names as Right[];
  throw new Error(`${JSON.stringify(unknown)} is not a right. They are ${RIGHTS.join(', ')}.`);
}

function readTools(given: unknown): string[] {
  const patterns = textsIn(given);
  if (patterns?.every(isToolPattern)) return patterns;
  throw new Error('"tools" must be a list of tools\' names, with * for any text and ! before those to deny.');
}

function readRule(entry: unknown): ClaimRule {
  if (!isObject(entry)) throw new Error(`a rule must be an object, such as ${EXAMPLE}.`);
  const unknown = Object.keys(entry).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, KEYS) || ` A rule looks like ${EXAMPLE}.`;
    throw new Error(`${JSON.stringify(unknown)} is not a key of a rule.${hint}`);
  }
  const { when = {}, rights, tools } = entry;
  return { when: readWhen(when), rights: readRights(rights), tools: tools === undefined ? tools : readTools(tools) };
}

/** Throws a `UserError` that says where a bad rule was written. */
export function readClaimRules(written: readonly { entry: unknown; source: string }[]): ClaimRule[] {
  if (written.length === 0) return [DEFAULT_RULE];
  return written.map(({ entry, source }) => {
    try {
      return readRule(entry);
    } catch (error) {
      throw new UserError(`${source}: in oauth-claims, ${(error as Error).message}`);
    }
  });
}

function valuesOf(claims: JsonObject, name: string): string[] {
  const member = (outer: unknown, key: string): unknown =>
    isObject(outer) && Object.hasOwn(outer, key) ? outer[key] : undefined;
  // A claim's own name may have dots in it, as a URL does.
  const value = member(claims, name) ?? name.split('.').reduce(member, claims);
  if (typeof value === 'string' && SCOPE_CLAIMS.includes(name)) return value.split(' ');
  return [value].flat().filter(isPlain).map(String);
}

function holds(claims: JsonObject, [claim, patterns]: ClaimRule['when'][number]): boolean {
  return valuesOf(claims, claim).some((value) => patterns.some((pattern) => fitsWildcard(value, pattern)));
}

/** The first rule that matches wins. */
export function ruleFor(claims: JsonObject, rules: readonly ClaimRule[]): ClaimRule | undefined {
  return rules.find(({ when }) => when.every((condition) => holds(claims, condition)));
}

/** The rules that would win if the token had more scopes, and its other claims stayed. */
export function rulesWithinScope(claims: JsonObject, rules: readonly ClaimRule[]): ClaimRule[] {
  const current = ruleFor(claims, rules);
  const earlier = current ? rules.slice(0, rules.indexOf(current)) : rules;
  return earlier.filter(({ when }) => when.every((each) => SCOPE_CLAIMS.includes(each[0]) || holds(claims, each)));
}

/** The scopes that give something, and so are worth a client's asking for. */
export function scopesIn(rules: readonly ClaimRule[]): string[] {
  const conditions = rules.filter(({ rights }) => rights.length > 0).flatMap(({ when }) => when);
  const scopes = conditions.flatMap(([claim, patterns]) => (SCOPE_CLAIMS.includes(claim) ? patterns : []));
  return [...new Set(scopes.filter((scope) => PLAIN_SCOPE.test(scope)))];
}

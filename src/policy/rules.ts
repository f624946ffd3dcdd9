// Checks the rules as they were written.
import { expandChoices, Glob } from '../base/glob.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import { UserError } from '../base/user-error.ts';
import type { ToolAnnotations } from '../core/annotations.ts';
import { plainName } from '../core/names.ts';
import { isToolPattern, type Patterns, splitPatterns } from '../core/tool-patterns.ts';

const KEYS: string[] = ['tool', 'action', 'callers', 'when', 'annotations', 'elicit', 'timeout_s'];
const ACTIONS = ['allow', 'deny', 'ask'] as const;
const HINTS: string[] = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];
const MAX_RULES = 10_000;
export const MAX_WAIT_S = 600;

export type RuleAction = (typeof ACTIONS)[number];

export interface Rule {
  /** From 1. Callers are told this, and not the source, which may be a path. */
  number: number;
  source: string;
  action: RuleAction;
  tools: Patterns;
  callers: Patterns | undefined;
  annotations: ToolAnnotations | undefined;
  /** Each argument's globs, with their choices expanded. */
  when: [argument: string, globs: string[]][];
  elicit: boolean;
  /** Without this, a call waits for as long as it can. */
  waitMs: number | undefined;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);

function checkKeys(object: JsonObject, known: string[], kind: string): void {
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const advice = `${didYouMean(unknown, known)} They are: ${known.join(', ')}`;
  throw new UserError(`${JSON.stringify(unknown)} is not ${kind}.${advice}`);
}

function readPatterns(key: string, value: unknown, isValid: (text: string) => boolean, example: string): Patterns {
  const texts = listOf(value).map((each) => (typeof each === 'string' ? each.trim() : ''));
  if (texts.length === 0 || !texts.every(isValid)) {
    const found = value === undefined ? 'but it is missing' : `not ${JSON.stringify(value)}`;
    throw new UserError(`"${key}" must be ${example}, or a list of them, ${found}`);
  }
  return splitPatterns(texts);
}

function readTools(value: unknown): Patterns {
  const aTool = 'a name or a pattern such as "mcp__git__*"';
  const { included, excluded } = readPatterns('tool', value, isToolPattern, aTool);
  return { included: included.map(plainName), excluded: excluded.map(plainName) };
}

/** No caller's name has other characters. So a `#` from the audit log, or a list in one text, would fit nobody. */
const isCallerPattern = (text: string): boolean => /^(! *)?[\w.@|:+%*-]+$/.test(text);

function readGlob(argument: string, value: unknown): string[] {
  const subject = `in "when", ${JSON.stringify(argument)}`;
  if (!['string', 'number', 'boolean'].includes(typeof value)) {
    throw new UserError(`${subject} must be a glob or a list of them. For a field of an object, write "outer.inner"`);
  }
  if (String(value).startsWith('!')) {
    throw new UserError(`${subject} cannot be negated. Put the exception in an earlier rule, or write \\! for a !`);
  }
  const globs = expandChoices(String(value));
  for (const glob of globs) new Glob(glob);
  return globs;
}

function readWhen(when: unknown): Rule['when'] {
  if (!isObject(when)) throw new UserError('"when" must be an object, such as {"path": "/srv/**"}');
  return Object.entries(when).map(([argument, value]) => {
    const globs = listOf(value).flatMap((each) => readGlob(argument, each));
    if (globs.length === 0) throw new UserError(`in "when", ${JSON.stringify(argument)} has no glob. Give it one`);
    return [argument, globs];
  });
}

function readAnnotations(annotations: unknown): ToolAnnotations {
  if (!isObject(annotations) || !Object.values(annotations).every((value) => typeof value === 'boolean')) {
    throw new UserError('"annotations" must give true or false for each hint, as in {"destructiveHint": true}');
  }
  checkKeys(annotations, HINTS, 'a hint');
  return { ...annotations };
}

function readAsking(action: RuleAction, { elicit, timeout_s }: JsonObject): Pick<Rule, 'elicit' | 'waitMs'> {
  if (action !== 'ask' && (elicit ?? timeout_s) !== undefined) {
    throw new UserError('"elicit" and "timeout_s" are for a rule that asks. Leave them out');
  }
  if (typeof (elicit ?? false) !== 'boolean') throw new UserError('"elicit" must be true or false');
  const seconds = timeout_s ?? MAX_WAIT_S;
  if (typeof seconds !== 'number' || !(seconds >= 1 && seconds <= MAX_WAIT_S)) {
    throw new UserError(`"timeout_s" must be a number from 1 to ${MAX_WAIT_S}`);
  }
  return { elicit: elicit === true, waitMs: timeout_s ? seconds * 1000 : undefined };
}

function readRule(written: unknown): Omit<Rule, 'number' | 'source'> {
  if (!isObject(written)) throw new UserError('it must be an object, such as {"tool": "write_file", "action": "ask"}');
  checkKeys(written, KEYS, 'a key of a rule');
  // As elsewhere in the config file, a null is no value.
  const entry = Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null));
  const { callers, annotations, when = {} } = entry;
  const action = ACTIONS.find((each) => typeof entry.action === 'string' && each === entry.action.trim().toLowerCase());
  if (action === undefined) {
    const found = entry.action === undefined ? 'but it is missing' : `not ${JSON.stringify(entry.action)}`;
    throw new UserError(`"action" must be allow, deny or ask, ${found}`);
  }
  const aCaller = 'a name as the audit log has it before any #, such as "ci" or "jwt:kim%20lee"';
  return {
    action,
    tools: readTools(entry.tool),
    callers: callers === undefined ? undefined : readPatterns('callers', callers, isCallerPattern, aCaller),
    annotations: annotations === undefined ? undefined : readAnnotations(annotations),
    when: readWhen(when),
    ...readAsking(action, entry),
  };
}

/** Throws a `UserError` that says where the first bad rule is. */
export function readRules(written: readonly { entry: unknown; source: string }[]): Rule[] {
  return written.map(({ entry, source }, index) => {
    try {
      if (index === MAX_RULES) throw new UserError(`there may be ${MAX_RULES}. Join some with lists of patterns`);
      return { ...readRule(entry), number: index + 1, source };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`${source}: this policy rule is not valid: ${error.message}.`);
    }
  });
}

// Whether a rule is about a caller and a tool. None of this depends on a call's arguments.
import { fitsWildcard } from '../base/glob.ts';
import type { ToolAnnotations } from '../core/annotations.ts';
import type { Target } from '../core/call.ts';
import { withoutVersion } from '../core/names.ts';
import { fitsPatterns, type Patterns, ToolPatterns } from '../core/tool-patterns.ts';
import type { Rule } from './rules.ts';

/** A tool answers to its `own` names. Its `possible` ones are those under other prefixes, and may be another tool's. */
export interface Names {
  own: readonly string[];
  possible: readonly string[];
}

export function namesOf({ name, origin }: Target): Names {
  if (origin?.kind !== 'member') return { own: [name, withoutVersion(name)], possible: [] };
  return { own: [name, origin.stableName], possible: origin.possibleNames() };
}

export function fitsAny(patterns: string[], names: readonly string[]): boolean {
  return names.some((name) => fitsPatterns(name, patterns));
}

/** In doubt, a rule that allows does not fit, and one that denies or asks does. */
export function fitsNames({ action, tools }: Rule, { own, possible }: Names): boolean {
  const all = [...own, ...possible];
  const isAllowing = action === 'allow';
  return fitsAny(tools.included, isAllowing ? own : all) && !fitsAny(tools.excluded, isAllowing ? all : own);
}

/** A token's OAuth clients have its name too. */
export const callerName = (callerId: string): string => callerId.split('#')[0] as string;

export function fitsCaller({ callers }: Rule, callerId: string): boolean {
  const name = callerName(callerId);
  const fits = (pattern: string): boolean => fitsWildcard(name, pattern);
  return callers === undefined || (callers.included.some(fits) && !callers.excluded.some(fits));
}

/** MCP's defaults assume the worst, but give the second and third hints no meaning for a tool that only reads. */
function hintsOf({ annotations }: Target): Required<ToolAnnotations> {
  const hint = (name: keyof ToolAnnotations, fallback: boolean): boolean =>
    typeof annotations?.[name] === 'boolean' ? annotations[name] : fallback;
  const readOnlyHint = hint('readOnlyHint', false);
  return {
    readOnlyHint,
    destructiveHint: hint('destructiveHint', !readOnlyHint),
    idempotentHint: hint('idempotentHint', readOnlyHint),
    openWorldHint: hint('openWorldHint', true),
  };
}

function fitsHints({ annotations = {} }: Rule, target: Target): boolean {
  return Object.entries(annotations).every(([name, value]) => hintsOf(target)[name as keyof ToolAnnotations] === value);
}

/** A resource or a prompt goes with its server's tools, as it does for a token. */
function fitsServerOf(target: Target, { included, excluded }: Patterns): boolean {
  const coversAll = (patterns: string[]): boolean =>
    patterns.length > 0 && !target.isPermittedBy?.(new ToolPatterns(patterns.map((pattern) => `!${pattern}`)));
  return coversAll(included) && !coversAll(excluded);
}

export const isConditional = ({ when, annotations }: Rule): boolean => when.length > 0 || annotations !== undefined;

export function fitsTarget(rule: Rule, target: Target): boolean {
  if (target.isPermittedBy) return !isConditional(rule) && fitsServerOf(target, rule.tools);
  return fitsNames(rule, namesOf(target)) && fitsHints(rule, target);
}

// Patterns that are matched against callers' text. A regular expression could take very long on that, and these cannot.
import { UserError } from './user-error.ts';

const MAX_LENGTH = 1000;
const MAX_ALTERNATIVES = 100;

/** An escaped character, or a choice such as `{a,b}` that holds no other. */
const CHOICE = /\\.|\{((?:\\.|[^\\{},])*(?:,(?:\\.|[^\\{},])*)+)\}/gsu;
const TOKEN = /\\.|(?<=^|\/)\*\*+\/|\/\*\*+$|\*+|\[[!^]?(?:\\.|[^\\\]])+\]|./gsu;

/** A state of the automaton. */
interface State {
  takes(character: string): boolean;
  /** Whether the automaton stays here after taking a character, as a star does. */
  repeats?: boolean;
  /** How far ahead the states are that can be reached from this one with no character. */
  skips?: readonly number[];
}

const ANY_TEXT: State = { takes: (): boolean => true, repeats: true, skips: [1] };
const SLASH: State = { takes: (character: string): boolean => character === '/' };
/** Leads into the next two states, or past them. */
const OPTIONAL_PAIR: State = { takes: (): boolean => false, skips: [1, 3] };

/** Whether the text is these runs of plain text, in order, with anything between them. */
function fitsRuns(text: string, [first = '', ...rest]: readonly string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const run of rest) {
    at = text.indexOf(run, at);
    if (at === -1) return false;
    at += run.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

/** For names, whose patterns have only `*`. Such a glob is no more than its runs, and needs no automaton. */
export const fitsWildcard = (name: string, pattern: string): boolean => fitsRuns(name, pattern.split('*'));

export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{},]/g, '\\$&');
}

/** The globs without choices that one with choices stands for. Throws a `UserError` if there are too many. */
export function expandChoices(glob: string): string[] {
  if (glob.length > MAX_LENGTH) throw new UserError(`a glob may have ${MAX_LENGTH} characters. Use a list of them`);
  const globs = new Set([glob]);
  for (const each of globs) {
    const choice = [...each.matchAll(CHOICE)].find(([, inside]) => inside !== undefined);
    if (choice === undefined) continue;
    globs.delete(each);
    for (const [, option] of `${choice[1]},`.matchAll(/((?:\\.|[^\\,])*),/gsu)) {
      globs.add(each.slice(0, choice.index) + option + each.slice(choice.index + choice[0].length));
    }
    if (globs.size > MAX_ALTERNATIVES) throw new UserError(`a glob may have ${MAX_ALTERNATIVES} choices. Use fewer`);
  }
  return [...globs];
}

function classOf(token: string): RegExp {
  const isNegated = /^\[[!^]./su.test(token) && token.length > 3;
  const members = token
    .slice(isNegated ? 2 : 1, -1)
    .replace(/\\(.)|[^-]/gsu, (plain, escaped?: string) => `\\u{${(escaped ?? plain).codePointAt(0)?.toString(16)}}`);
  try {
    return new RegExp(`[${isNegated ? '^' : ''}${members}]`, 'u');
  } catch {
    throw new UserError(`${token} has a range that runs backwards. Turn it round, or write \\[ for a bracket`);
  }
}

/** Returns `undefined` for a token that stands for itself. */
function wildcardStates(token: string, separator: string): State[] | undefined {
  const takes = (character: string): boolean => character !== separator;
  if (token === '?') return [{ takes }];
  if (token === '*') return [{ takes, repeats: true, skips: [1] }];
  if (token.startsWith('/*')) return [OPTIONAL_PAIR, SLASH, ANY_TEXT];
  if (token.startsWith('*')) return token.endsWith('/') ? [OPTIONAL_PAIR, ANY_TEXT, SLASH] : [ANY_TEXT];
  if (token.length === 1 || !token.startsWith('[')) return undefined;
  const members = classOf(token);
  return [{ takes: (character: string): boolean => takes(character) && members.test(character) }];
}

/** A glob whose choices have been expanded. Matching reads each character of a text once. */
export class Glob {
  readonly #states: State[] = [];
  /** The plain text around the wildcards. Nearly every text that does not fit lacks some, which is quick to see. */
  readonly #runs: string[] = [''];

  /** Only `**` stands for the separator, if there is one. */
  constructor(glob: string, separator: string = '') {
    for (const [token] of glob.matchAll(TOKEN)) {
      const wildcard = wildcardStates(token, separator);
      const plain = token.replace(/^\\(?=.)/su, '');
      this.#states.push(...(wildcard ?? [{ takes: (character: string): boolean => character === plain }]));
      this.#runs.push(wildcard ? '' : this.#runs.pop() + plain);
    }
  }

  /** If this is false, no part of the text fits either. */
  mayOccurIn(text: string): boolean {
    return this.#runs.every((run) => text.includes(run));
  }

  fits(text: string): boolean {
    if (!fitsRuns(text, this.#runs)) return false;
    const states = this.#states;
    const reachedIn = new Int32Array(states.length + 1);
    let round = 1;
    let next: number[] = [];
    const reach = (index: number): void => {
      if (reachedIn[index] === round) return;
      reachedIn[index] = round;
      next.push(index);
      for (const skip of states[index]?.skips ?? []) reach(index + skip);
    };
    reach(0);
    for (const character of text) {
      const current = next;
      next = [];
      round++;
      for (const index of current) {
        const state = states[index];
        if (state?.takes(character)) reach(state.repeats ? index : index + 1);
      }
      if (next.length === 0) return false;
    }
    return reachedIn[states.length] === round;
  }
}

import { fitsWildcard } from '../base/glob.ts';
import { withoutVersion } from './names.ts';
import type { ToolOrigin } from './origin.ts';
import type { Right } from './rights.ts';
import { isShortFormOf } from './short-names.ts';

export const isDenial = (pattern: string): boolean => pattern.startsWith('!');

/** Whether some tool's name could fit. As a denial, any other text would silently have no effect. */
export const isToolPattern = (text: string): boolean => /^(! *)?[\w.*-]+$/.test(text);

/** A name fits if one of `included` fits it, and none of `excluded`. */
export interface Patterns {
  included: string[];
  excluded: string[];
}

/** A list of only denials includes all else. */
export function splitPatterns(patterns: readonly string[]): Patterns {
  const included = patterns.filter((pattern) => !isDenial(pattern));
  const excluded = patterns.filter(isDenial).map((pattern) => pattern.slice(1).trim());
  return { included: included.length === 0 && excluded.length > 0 ? ['*'] : included, excluded };
}

/** A name that was copied from `tools/list` means its tool, even if it was shortened there. */
export function fitsPatterns(name: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => fitsWildcard(name, pattern) || isShortFormOf(name, pattern));
}

/** What a token's rights and patterns are checked against: a tool, or a resource or prompt of another server. */
export interface Guarded {
  readonly name: string;
  readonly right: Right;
  readonly alias?: string;
  readonly origin?: ToolOrigin;
  /** Patterns that allow one of these tools allow this one too, unless they deny it. */
  readonly comesWith?: readonly string[];
  /** For what is not a tool, and so has no name that a pattern could fit. */
  isPermittedBy?(patterns: ToolPatterns): boolean;
}

/**
 * The `--tools` of a token, or the `grants` of a saved tool. In a pattern `*` stands for any text, and a leading `!`
 * denies. A denial wins wherever it stands, and a list of only denials allows all else.
 */
export class ToolPatterns {
  /** As they were given. */
  readonly patterns: readonly string[];
  readonly #allowed: readonly string[];
  readonly #denied: readonly string[];

  constructor(patterns: readonly string[]) {
    this.patterns = patterns;
    const { included, excluded } = splitPatterns(patterns);
    this.#allowed = included;
    this.#denied = excluded;
  }

  /** The verdict is the same whichever of its names the tool was called by. */
  permits(target: Guarded): boolean {
    if (target.isPermittedBy) return target.isPermittedBy(this);
    const { name, alias, origin, comesWith } = target;
    const isNamed = this.#allows(name) || (alias !== undefined && this.#allows(alias));
    if (!isNamed && !comesWith?.some((other) => this.#allows(other))) return false;
    if (this.#denied.length === 0) return true;
    // A denial also holds under each name that the tool could have been given, and for every version of a saved tool.
    const otherNames = origin?.kind === 'member' ? origin.possibleNames() : [withoutVersion(name)];
    return !this.denies(name) && !this.deniesAny(otherNames);
  }

  /** Whether the patterns ask for names with this prefix, for when the tools under it are not known. */
  mentions(prefix: string): boolean {
    const isMentioned = this.allowsAllWith(prefix) || this.#allowed.some((pattern) => pattern.startsWith(prefix));
    return isMentioned && !this.denies(`${prefix}*`);
  }

  /** Whether one pattern allows names with this prefix, whatever follows it. */
  allowsAllWith(prefix: string): boolean {
    return this.#allows(`${prefix}*`);
  }

  /** Whether the patterns allow some name with this prefix, as `*read*` does with any. */
  couldAllow(prefix: string): boolean {
    const couldFit = (pattern: string): boolean => {
      const [start = ''] = pattern.split('*');
      return start.startsWith(prefix) || (pattern.includes('*') && prefix.startsWith(start));
    };
    return this.#allowed.some(couldFit) && !this.denies(`${prefix}*`);
  }

  denies(name: string): boolean {
    return fitsPatterns(name, this.#denied);
  }

  deniesAny(names: readonly string[]): boolean {
    return names.some((name) => this.denies(name));
  }

  #allows(name: string): boolean {
    return fitsPatterns(name, this.#allowed);
  }
}

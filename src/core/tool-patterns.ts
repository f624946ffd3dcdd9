import { fitsWildcard } from '../base/wildcards.ts';

export const isDenial = (pattern: string): boolean => pattern.startsWith('!');

/**
 * The `--tools` of a token. In a pattern `*` stands for any text, and a leading `!` denies. A denial wins wherever it
 * stands, and a list of only denials allows all else.
 */
export class ToolPatterns {
  readonly #allowed: readonly string[];
  readonly #denied: readonly string[];

  constructor(patterns: readonly string[]) {
    const allowed = patterns.filter((pattern) => !isDenial(pattern));
    this.#denied = patterns.filter(isDenial).map((pattern) => pattern.slice(1).trim());
    this.#allowed = allowed.length === 0 && this.#denied.length > 0 ? ['*'] : allowed;
  }

  allows(name: string): boolean {
    return this.#allowed.some((pattern) => fitsWildcard(name, pattern));
  }

  denies(name: string): boolean {
    return this.#denied.some((pattern) => fitsWildcard(name, pattern));
  }
}

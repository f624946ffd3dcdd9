// What a search would find if look-alikes counted. They are only named, since a search may be for one of the forms.
import { escapeGlob } from '../base/glob.ts';
import { folded, NOT_ASCII, spelledOut } from './look-alikes.ts';
import { globTest } from './screen.ts';

const MAX_NAMED = 5;
const SHOWN_LENGTH = 150;

/** Folds a pattern's text, and keeps what that makes from being read as syntax. */
const foldedPattern = (pattern: string, escaped: (text: string) => string): string =>
  pattern.normalize().replace(new RegExp(NOT_ASCII, 'gu'), (character) => escaped(folded(character)));

/** Gives `undefined` if folding leaves no valid pattern, as when it turns a range round. */
function orNone<Value>(make: () => Value): Value | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}

export class NearMisses {
  readonly #globs: [exact: (path: string) => boolean, loose: (path: string) => boolean] | undefined;
  readonly #expression: RegExp | undefined;
  readonly #isPatternFolded: boolean;
  readonly #named: string[] = [];
  #count = 0;

  constructor(glob: string | undefined, exact: RegExp | undefined) {
    const source = exact && foldedPattern(exact.source, (text) => text.replace(/[!-/:-@[-^`{-~]/g, '\\$&'));
    this.#expression = source ? orNone(() => new RegExp(source, exact.flags)) : undefined;
    this.#isPatternFolded = source !== exact?.source;
    this.#globs = glob ? orNone(() => [globTest(glob), globTest(foldedPattern(glob, escapeGlob))]) : undefined;
  }

  get remark(): string | undefined {
    if (this.#count === 0) return undefined;
    const summary = `${this.#count} more would match but for their quotes, dashes, spaces or Unicode forms`;
    return `[${summary}${this.#count > MAX_NAMED ? ', such as' : ''}:\n${this.#named.join('\n')}]`;
  }

  fitsGlob(path: string): boolean {
    const [exact, loose] = this.#globs ?? [];
    return Boolean(loose?.(folded(path)) && !exact?.(path));
  }

  /** For a line that the exact pattern does not match. */
  checkLine(line: string, path: string, lineNumber: number): void {
    if (!this.#expression || !(this.#isPatternFolded || NOT_ASCII.test(line))) return;
    const at = folded(line).search(this.#expression);
    const from = Math.max(0, at - SHOWN_LENGTH / 3);
    if (at !== -1) this.add(`${path}:${lineNumber}:${spelledOut(line.slice(from, from + SHOWN_LENGTH))}`);
  }

  add(place: string): void {
    if (this.#count++ < MAX_NAMED) this.#named.push(place);
  }
}

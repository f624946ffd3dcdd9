// Changes to a source that leave everything else on its line.

/** A part of the source, as a parser gives it. */
type Span = { start?: number | null; end?: number | null };
type Edit = [start: number, end: number, text: string, rank: number];

const NOT_LINE_ENDS = /[^\r\n\u2028\u2029]+/g;
const COMMENT_OR_TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|\w+|=>|\S/g;

export class Edits {
  readonly #source: string;
  readonly #edits: Edit[] = [];

  constructor(source: string) {
    this.#source = source;
  }

  /** The line ends of what is replaced follow the new text. Ranges must not overlap. */
  replace(start: number, end: number, text: string): void {
    this.#edits.push([start, end, text, this.#edits.length]);
  }

  insert(at: number, text: string): void {
    this.replace(at, at, text);
  }

  /** Ends a node. Outer nodes are visited first, and must end last. */
  close(at: number, text: string): void {
    this.#edits.push([at, at, text, -this.#edits.length]);
  }

  /** Begins a node whose inner nodes have been visited. */
  open(at: number, text: string): void {
    this.close(at, text);
  }

  /** A space keeps the words on either side apart. */
  erase(node: Span, text: string = ' '): void {
    this.replace(node.start as number, node.end as number, text);
  }

  /** Replaces the first of that token from `start` on, and returns where it ended. No string may come before it. */
  replaceToken(start: number, token: string, text: string = ' '): number {
    COMMENT_OR_TOKEN.lastIndex = start;
    let found: string | undefined;
    do found = COMMENT_OR_TOKEN.exec(this.#source)?.[0];
    while (found !== undefined && found !== token);
    if (found === undefined) throw new Error(`Expected ${token}`);
    const end = COMMENT_OR_TOKEN.lastIndex;
    this.replace(end - token.length, end, text);
    return end;
  }

  endsWithSemicolon(node: Span): boolean {
    return this.#source[(node.end as number) - 1] === ';';
  }

  apply(): string {
    this.#edits.sort((one, other) => one[0] - other[0] || one[1] - other[1] || one[3] - other[3]);
    let result = '';
    let copied = 0;
    for (const [start, end, text] of this.#edits) {
      result += this.#source.slice(copied, start) + text + this.#source.slice(start, end).replace(NOT_LINE_ENDS, '');
      copied = end;
    }
    return result + this.#source.slice(copied);
  }
}

// Tcl's list syntax, which is also that of its dicts.

const NEEDS_QUOTING = /[ \t\n\r\f\v[\]${}"\\;]|^#/;
const SPACE = /[ \t\n\r\f\v]*/y;
const ESCAPE =
  /\\(?:([0-3][0-7]{2}|[0-7]{1,2})|x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|U(0{0,2}10[\da-fA-F]{4}|0{0,3}[\da-fA-F]{1,5})|(\n[ \t]*)|([\s\S]))/g;
const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const LETTERS: Record<string, string> = { '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v' };

/** The index of the brace that closes the one at `start`, or -1. */
function closingBrace(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === '{') depth++;
    else if (text[at] === '}' && --depth === 0) return at;
  }
  return -1;
}

function quote(element: string): string {
  if (element !== '' && !NEEDS_QUOTING.test(element)) return element;
  const braced = `{${element}}`;
  if (!element.includes('\\\n') && closingBrace(braced, 0) === braced.length - 1) return braced;
  return element.replace(new RegExp(NEEDS_QUOTING, 'g'), (character) => `\\${LETTERS[character] ?? character}`);
}

export function formatList(elements: readonly string[]): string {
  return elements.map(quote).join(' ');
}

function unescaped(text: string): string {
  return text.replace(
    ESCAPE,
    (_, octal?: string, x?: string, u?: string, wide?: string, joint?: string, other = '') => {
      const hex = x ?? u ?? wide;
      if (octal !== undefined) return String.fromCodePoint(Number.parseInt(octal, 8));
      if (hex !== undefined) return String.fromCodePoint(Number.parseInt(hex, 16));
      return joint === undefined ? (CONTROLS[other] ?? other) : ' ';
    },
  );
}

function skipSpace(text: string, from: number): number {
  SPACE.lastIndex = from;
  return SPACE.test(text) ? SPACE.lastIndex : from;
}

/** The index of the first of these characters that is not escaped, or the text's length. */
function firstUnescaped(text: string, from: number, characters: string): number {
  let at = from;
  for (; at < text.length && !characters.includes(text[at] as string); at++) {
    if (text[at] !== '\\' || text[++at] !== '\n') continue;
    while (text[at + 1] === ' ' || text[at + 1] === '\t') at++;
  }
  return Math.min(at, text.length);
}

/** Nothing, if the text is not a list. */
export function parseList(text: string): string[] | undefined {
  const elements: string[] = [];
  for (let at = skipSpace(text, 0); at < text.length; ) {
    const opener = text[at];
    let end: number;
    if (opener === '{' || opener === '"') {
      const close = opener === '{' ? closingBrace(text, at) : firstUnescaped(text, at + 1, '"');
      if (close === -1 || close === text.length) return undefined;
      elements.push(opener === '{' ? text.slice(at + 1, close) : unescaped(text.slice(at + 1, close)));
      end = close + 1;
    } else {
      end = firstUnescaped(text, at, ' \t\n\r\f\v');
      elements.push(unescaped(text.slice(at, end)));
    }
    at = skipSpace(text, end);
    if (at === end && at < text.length) return undefined;
  }
  return elements;
}

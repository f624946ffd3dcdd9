// Tcl's list syntax, which is also that of its dicts.

const NEEDS_QUOTING = /[ \t\n\r\f\v[\]${}"\\;]|^#/;
const SPACE = /[ \t\n\r\f\v]*/y;
/** A line continuation includes the next line's indent. */
const ESCAPED = /\\(?:\n[ \t]*|.?)/sy;
/** A backslash sequence: octal, \x, \u, \U, a line continuation, or any other character. */
const ESCAPE =
  /\\(?:([0-3][0-7]{2}|[0-7]{1,2})|x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|U(0{0,2}10[\da-fA-F]{4}|0{0,3}[\da-fA-F]{1,5})|(\n[ \t]*)|([\s\S]))/g;
const CONTROL_BY_LETTER: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const LETTER_BY_CONTROL: Record<string, string> = { '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v' };

/** The index of the brace that closes the one at `start`, or -1. */
function closingBrace(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) return at;
  }
  return -1;
}

export function quote(element: string): string {
  if (element !== '' && !NEEDS_QUOTING.test(element)) return element;
  const braced = `{${element}}`;
  const canBeBraced = !element.includes('\\\n') && closingBrace(braced, 0) === braced.length - 1;
  if (canBeBraced) return braced;
  return element.replace(
    new RegExp(NEEDS_QUOTING, 'g'),
    (character) => `\\${LETTER_BY_CONTROL[character] ?? character}`,
  );
}

export function formatList(elements: readonly string[]): string {
  return elements.map(quote).join(' ');
}

export function inPairs<Item>(items: Item[]): [Item, Item][] {
  const pairs: [Item, Item][] = [];
  for (let at = 0; at + 1 < items.length; at += 2) pairs.push([items[at] as Item, items[at + 1] as Item]);
  return pairs;
}

function unescaped(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replace(
    ESCAPE,
    (_, octal?: string, x?: string, u?: string, wide?: string, lineContinuation?: string, other = '') => {
      const hex = x ?? u ?? wide;
      if (octal !== undefined) return String.fromCodePoint(Number.parseInt(octal, 8));
      if (hex !== undefined) return String.fromCodePoint(Number.parseInt(hex, 16));
      return lineContinuation === undefined ? (CONTROL_BY_LETTER[other] ?? other) : ' ';
    },
  );
}

/** The index after what a sticky pattern fits. */
function skip(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex : from;
}

/** The index of the first of these characters that is not escaped, or the text's length. */
function firstUnescaped(text: string, from: number, characters: string): number {
  let at = from;
  while (at < text.length && !characters.includes(text[at] as string)) {
    at = text[at] === '\\' ? skip(ESCAPED, text, at) : at + 1;
  }
  return at;
}

/** Returns `undefined` if the text is not a list. */
export function parseList(text: string, onElement?: () => void): string[] | undefined {
  const elements: string[] = [];
  let at = skip(SPACE, text, 0);
  while (at < text.length) {
    onElement?.();
    const opener = text[at];
    let end: number;
    if (opener === '{' || opener === '"') {
      const close = opener === '{' ? closingBrace(text, at) : firstUnescaped(text, at + 1, '"');
      if (close === -1 || close === text.length) return undefined;
      const inside = text.slice(at + 1, close);
      elements.push(opener === '{' ? inside : unescaped(inside));
      end = close + 1;
    } else {
      end = firstUnescaped(text, at, ' \t\n\r\f\v');
      elements.push(unescaped(text.slice(at, end)));
    }
    at = skip(SPACE, text, end);
    const lacksSeparator = at === end && at < text.length;
    if (lacksSeparator) return undefined;
  }
  return elements;
}

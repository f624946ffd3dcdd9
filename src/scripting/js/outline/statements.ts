// Divides the tokens of a block into statements.
import { isWord, mayEndValue, type Token } from './tokens.ts';

export interface Statement {
  /** With its labels, its prefix and its semicolon. */
  whole: Token[];
  /** `export`, `export default` or `module.exports =`, if it begins with that. */
  prefix: Token[];
  /** The rest, without a semicolon. */
  tokens: Token[];
  /** The first tokens, with a space between each two, for a pattern to match. */
  outline: string;
  /** For a statement that holds others: each sequence of them whose value may become this one's. */
  bodies: Statement[][] | undefined;
}

const OUTLINE_TOKENS = 8;

/** At the start of a line, these begin a statement even after a value. Brackets and other operators go on with it. */
const BEGINS_STATEMENT = /^(?!in$|instanceof$)(?:[$\p{ID_Continue}"'~]|!$|\+\+|--)/u;

/** As a block, `{ a, b }` would be worth only `b`. */
function isObject({ text, inner }: Token): boolean {
  if (text !== '{') return false;
  const [key = '', next = ','] = (inner as Token[]).slice(0, 2).map((token) => token.text);
  return key === '...' || next === ':' || (isWord(key) && next === ',');
}

/** Whether JavaScript puts a semicolon before the token at this place. */
function followsLineEnd(tokens: Token[], at: number): boolean {
  const [last, next] = [tokens[at - 1] as Token, tokens[at] as Token];
  if (!next.startsLine || !mayEndValue(last)) return false;
  const isAfterArrow = last.text === '{' && tokens[at - 2]?.text === '=>';
  return BEGINS_STATEMENT.test(next.text) || isObject(next) || (isAfterArrow && mayEndValue(next));
}

function outlineOf(tokens: Token[]): string {
  let outline = tokens[0]?.text ?? '';
  for (let at = 1; at < tokens.length && at < OUTLINE_TOKENS; at++) outline += ` ${tokens[at]?.text}`;
  return outline;
}

export function statementsOf(tokens: Token[]): Statement[] {
  let at = 0;

  function skip(text: string): boolean {
    const matches = tokens[at]?.text === text;
    if (matches) at++;
    return matches;
  }

  /** Returns what is within the token, if it is a pair of brackets. */
  function skipThrough(text: string): Token[] {
    while (at < tokens.length && tokens[at]?.text !== text) at++;
    return tokens[at++]?.inner ?? [];
  }

  const readBlock = (): Statement[] => statementsOf(skipThrough('{'));

  /** Reads a statement that holds others, and returns its bodies. Reads nothing of any other statement. */
  function readCompound(isBody: boolean): Statement[][] | undefined {
    const first = tokens[at];
    switch (first?.text === 'async' && tokens[at + 1]?.text === 'function' ? 'function' : first?.text) {
      case 'if':
        skipThrough('(');
        return [[read()], skip('else') ? [read()] : []];
      case 'try': {
        const bodies = [readBlock(), skip('catch') ? readBlock() : []];
        if (skip('finally')) skipThrough('{');
        return bodies;
      }
      case '{':
        return isBody || !isObject(first as Token) ? [readBlock()] : undefined;
      case 'switch':
        return [readBlock()];
      case 'for':
      case 'while':
      case 'with':
        skipThrough('(');
        return [[read()]];
      case 'do': {
        at++;
        const body = read();
        skipThrough('(');
        return [[body]];
      }
      case 'function':
      case 'class':
        skipThrough('{');
        return [];
      default:
        return undefined;
    }
  }

  function skipPrefix(): void {
    if (skip('export')) skip('default');
    else if (tokens[at]?.text === 'module' && outlineOf(tokens.slice(at, at + 3)) === 'module .exports =') at += 3;
  }

  /** Braces are a block in the body of another statement. */
  function read(isBody: boolean = true): Statement {
    const first = at;
    while (tokens[at]?.text === 'case' || tokens[at + 1]?.text === ':') skipThrough(':');
    const afterLabels = at;
    skipPrefix();
    const start = at;
    const bodies = readCompound(isBody || afterLabels > first);
    if (bodies === undefined) {
      while (at < tokens.length && tokens[at]?.text !== ';' && (at === start || !followsLineEnd(tokens, at))) at++;
    }
    const own = tokens.slice(start, at);
    skip(';');
    const prefix = tokens.slice(afterLabels, start);
    return { whole: tokens.slice(first, at), prefix, tokens: own, outline: outlineOf(own), bodies };
  }

  const statements: Statement[] = [];
  while (at < tokens.length) statements.push(read(false));
  return statements.filter((statement) => statement.tokens.length > 0);
}

export const startOf = ({ prefix, tokens }: Statement): number => ((prefix[0] ?? tokens[0]) as Token).start;
export const endOf = ({ tokens }: Statement): number => (tokens.at(-1) as Token).end;

// Divides the tokens of a block into statements.
import { isWord, mayEndValue, type Token } from './tokens.ts';

export interface Statement {
  /** `export`, `export default` or `module.exports =`, if it begins with that. */
  prefix: Token[];
  /** The rest, without a semicolon. */
  tokens: Token[];
  /** For an `if`, a `try` or a block: the statements whose value may become this one's. */
  branches: Statement[] | undefined;
}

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

export function statementsOf(tokens: Token[]): Statement[] {
  let at = 0;

  function skip(...texts: string[]): boolean {
    const matches = texts.every((text, index) => tokens[at + index]?.text === text);
    if (matches) at += texts.length;
    return matches;
  }

  /** Returns what is within the brackets. */
  function skipThrough(bracket: string): Token[] {
    while (at < tokens.length && tokens[at]?.text !== bracket) at++;
    return tokens[at++]?.inner ?? [];
  }

  const readBlock = (): Statement[] => statementsOf(skipThrough('{')).slice(-1);

  /** Reads a statement that holds others, and returns its branches. Reads nothing of any other statement. */
  function readCompound(isBody: boolean): Statement[] | undefined {
    if (skip('if', '(')) return [read(), ...(skip('else') ? [read()] : [])];
    if (skip('try')) {
      const branches = [...readBlock(), ...(skip('catch') ? readBlock() : [])];
      skip('finally', '{');
      return branches;
    }
    if (tokens[at]?.text === '{' && (isBody || !isObject(tokens[at] as Token))) return readBlock();
    if (skip('function') || skip('async', 'function') || skip('class') || skip('switch')) skipThrough('{');
    else if (skip('for', '(') || skip('for', 'await', '(') || skip('while', '(') || skip('with', '(')) read();
    else if (skip('do')) {
      read();
      skip('while', '(');
    } else if (tokens[at + 1]?.text === ':') {
      at += 2;
      read();
    } else return undefined;
    return [];
  }

  /** Braces are a block in the body of another statement. */
  function read(isBody: boolean = true): Statement {
    const first = at;
    if (!skip('export', 'default') && !skip('export')) skip('module', '.exports', '=');
    const start = at;
    const branches = readCompound(isBody);
    if (branches === undefined) {
      while (at < tokens.length && tokens[at]?.text !== ';' && (at === start || !followsLineEnd(tokens, at))) at++;
    }
    const statement = { prefix: tokens.slice(first, start), tokens: tokens.slice(start, at), branches };
    skip(';');
    return statement;
  }

  const statements: Statement[] = [];
  while (at < tokens.length) statements.push(read(false));
  return statements.filter((statement) => statement.tokens.length > 0);
}

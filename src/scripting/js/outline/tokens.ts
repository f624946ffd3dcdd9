// Divides JavaScript into tokens, and nests them by their brackets. No input fails: QuickJS finds the mistakes.
import type { Supervisor } from '../../engine/machine/machine.ts';

/** A pair of brackets, or a template, is one token. Its text is its first character. */
export interface Token {
  text: string;
  start: number;
  end: number;
  startsLine: boolean;
  inner?: Token[];
}

export interface Tokens {
  outermost: Token[];
  /** At every depth. A property's name is no word. */
  words: Token[];
}

const BYTES_PER_TOKEN = 100;
const TOKENS_PER_CHECK = 1024;

// Whatever is left open ends with its line or the text, so that nothing is read twice.
const GAP = /(?:\s+|\/\/.*|\/\*[\s\S]*?(?:\*\/|$))*/y;
const TOKEN =
  /\.{3}|\.?[$#\p{ID_Continue}]+|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?|\+\+|--|=>|[-+*/%&|^?=!<>]==?|./suy;
const REGEXP = /\/(?:[^/\\[\n]+|\\.|\[(?:[^\]\\\n]+|\\.)*\]?)*\/?\w*/y;
/** From a template's start, or the end of a substitution, to its end or its next substitution. */
const TEMPLATE_PART = /.(?:[^`\\$]+|\\.|\$(?!\{))*(?:`|\$\{)?/sy;
const WORD = /^[$_\p{ID_Start}]/u;
const VALUE_END = /^(?:[$#\p{ID_Continue}"'`([{]|\.[^.]|\/[^=]|\+\+|--)/u;
const BEFORE_VALUE = /^(?:await|case|const|delete|do|else|in|instanceof|let|new|return|throw|typeof|var|void|yield)$/;

export const isWord = (text: string): boolean => WORD.test(text);

export const mayEndValue = ({ text }: Token): boolean => VALUE_END.test(text) && !BEFORE_VALUE.test(text);

/** Whether a slash after these tokens begins a regular expression, and does not divide. */
function allowsRegExp(tokens: Token[]): boolean {
  const last = tokens.at(-1);
  if (last === undefined || last.text === '{' || !mayEndValue(last)) return true;
  return last.text === '(' && /^(?:if|for|while)$/.test(tokens.at(-2)?.text ?? '');
}

function isAfterKey(tokens: Token[]): boolean {
  return isWord(tokens.at(-1)?.text ?? '') && (tokens.at(-2)?.text ?? ',') === ',';
}

function endOfMatch(pattern: RegExp, source: string, start: number): number {
  pattern.lastIndex = start;
  pattern.test(source);
  return pattern.lastIndex;
}

export const startOfCode = (source: string): number => endOfMatch(GAP, source, 0);

export function tokenise(source: string, supervisor: Supervisor): Tokens {
  const outermost: Token[] = [];
  const words: Token[] = [];
  const open: Token[] = [];
  for (let end = 0, count = 1; ; count++) {
    if (count % TOKENS_PER_CHECK === 0) {
      supervisor.reserveHost(count * BYTES_PER_TOKEN);
      supervisor.check();
    }
    const start = endOfMatch(GAP, source, end);
    if (start === source.length) return { outermost, words };
    const startsLine = start > end && source.slice(end, start).includes('\n');
    const first = source[start] as string;
    const group = open.at(-1);
    const tokens = group?.inner ?? outermost;
    const isTemplate = first === '`' || (first === '}' && group?.text === '`');
    const isRegExp = first === '/' && allowsRegExp(tokens);
    end = endOfMatch(isTemplate ? TEMPLATE_PART : isRegExp ? REGEXP : TOKEN, source, start);
    const opens = isTemplate ? source[end - 1] === '{' : '([{'.includes(first);
    if (group && ')]}'.includes(first)) {
      group.end = end;
      if (opens) tokens.push({ text: ',', start, end, startsLine });
      else open.pop();
      continue;
    }
    const text = isTemplate ? first : source.slice(start, end);
    const token: Token = { text, start, end, startsLine, inner: opens ? [] : undefined };
    if (text === ':' && group?.text === '{' && isAfterKey(tokens)) words.pop();
    tokens.push(token);
    if (opens) open.push(token);
    else if (isWord(first)) words.push(token);
  }
}

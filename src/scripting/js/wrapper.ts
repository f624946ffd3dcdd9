// The function that a script becomes the body of, and the syntax errors that are really about that function.
import type { Evaluation } from '../engine/job.ts';
import type { Supervisor } from '../engine/machine/machine.ts';
import { type Token, tokenise } from './outline/tokens.ts';

export type ScriptError = Evaluation & { kind: 'error' };

/** Within a conditional, no bracket, comma or statement may follow a stray `}` that ends the function. */
const OPENING = '1?async function(){';
const CLOSING = '\n}:0';

/** The wrapper starts on the script's first line, so errors give the script's own lines. */
export function asFunction(script: string): string {
  return `${OPENING}${script.startsWith('#!') ? '//' : ''}${script}${CLOSING}`;
}

export const bodyIn = (outermost: Token[]): Token | undefined => outermost.find(({ text }) => text === '{');

export const isAtModuleSyntax = ({ line }: ScriptError, source: string): boolean =>
  /^\s*(import|export)\b/.test(source.slice(OPENING.length).split('\n', line)[line - 1] ?? '');

/** The script's writer knows nothing of the wrapper. */
export function explained(error: ScriptError, source: string, supervisor: Supervisor): ScriptError {
  const lines = source.split('\n').length - 1;
  const { start, end } = bodyIn(tokenise(source, supervisor).outermost) as Token;
  const line = source.slice(0, end).split('\n').length;
  if (end > start + 1 && source[end - 1] === '}' && line <= Math.min(lines, error.line)) {
    return { ...error, line, message: 'SyntaxError: the script has one } too many. Check its brackets and quotes.' };
  }
  if (error.line <= lines) return error;
  return { ...error, line: lines, message: 'SyntaxError: the script ends too early. Check its brackets and quotes.' };
}

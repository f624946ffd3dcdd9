// QuickJS knows where an Error was made, but not where any other value was thrown. guest/errors.ts has `$$thrownAt`.
import type { Supervisor } from '../../engine/machine/machine.ts';
import { Edits } from '../edits.ts';
import { type Token, tokenise } from './tokens.ts';

/** A property or a method may be called `throw` too, as an iterator's is. */
function isStatement(tokens: Token[], at: number): boolean {
  const [before, next, after] = [-1, 1, 2].map((step) => tokens[at + step]);
  const isMethod = next?.text === '(' && after?.text === '{' && !after.startsLine;
  return before?.text !== '.' && !isMethod && !/^[:=;]?$/.test(next?.text ?? '');
}

/** Makes each `throw` note its line and its value. The lines stay as they are. */
export function withThrowsNoted(source: string, supervisor: Supervisor): string {
  const ends: number[] = [];
  const groups = [tokenise(source, supervisor).outermost];
  for (const tokens of groups) {
    for (const [at, { text, inner, end }] of tokens.entries()) {
      if (inner) groups.push(inner);
      else if (text === 'throw' && isStatement(tokens, at)) ends.push(end);
    }
  }
  const edits = new Edits(source);
  let line = 1;
  let counted = 0;
  for (const end of ends.sort((one, other) => one - other)) {
    for (; counted < end; counted++) if (source[counted] === '\n') line++;
    edits.insert(end, ` $$thrownAt(${line}).value =`);
  }
  return edits.apply();
}

// Makes a script return the value of its last statement, as a REPL does.
import type { Edits } from '../edits.ts';
import { endOf, type Statement, startOf } from './statements.ts';
import type { Token } from './tokens.ts';

// These are matched against the outline of a statement.
export const DECLARATION = /^(?:const|let|var|class|(?:async )?function|['"]use strict['"])(?: |$)/;
const JUMP = /^(?:return|throw|break|continue|debugger|import|(?:await )?using)(?: |$)/;
const LEAVES_BODY = /^(?:break|continue)(?: |$)/;
const LOOP = /^(?:for|while|do) /;
/** A timer's id says nothing, and what a session keeps is often large. */
const WORTHLESS = /^(?:set(?:Timeout|Interval) \($|console \.\w+ \($|globalThis (?:\.\S+ |\[ )+[?|]?= )/;
const MAY_BE_FUNCTION = /^(?:(?:async )?\S+ =>|\($)/;

export function isValuedExpression({ outline, bodies }: Statement): boolean {
  return !bodies && outline !== '' && !DECLARATION.test(outline) && !JUMP.test(outline) && !WORTHLESS.test(outline);
}

/** Has each expression that may be the last to run put its value in `$$value`. */
function keepValue(statement: Statement, isLast: boolean, edits: Edits): void {
  if (statement.bodies === undefined) {
    if (!isLast || !isValuedExpression(statement)) return;
    edits.insert(startOf(statement), '$$value = (');
    edits.close(endOf(statement), ')');
    return;
  }
  const isLoop = LOOP.test(statement.outline);
  // A `break` within an earlier loop or switch leaves only that.
  if (!isLast && (isLoop || statement.outline.startsWith('switch '))) return;
  const round = isLoop ? statement.bodies[0]?.[0]?.whole : undefined;
  if (round?.length) {
    edits.insert((round[0] as Token).start, '{$$value = void 0;');
    edits.close((round.at(-1) as Token).end, '}');
  }
  for (const body of statement.bodies) {
    for (const [index, each] of body.entries()) {
      const next = body[index + 1];
      keepValue(each, next ? LEAVES_BODY.test(next.outline) : isLast, edits);
    }
  }
}

/** `end` is where the script's code ends. */
export function returnValueOf(statement: Statement, end: number, edits: Edits): void {
  if (isValuedExpression(statement)) {
    edits.insert(startOf(statement), MAY_BE_FUNCTION.test(statement.outline) ? 'return $$call((' : 'return $$last((');
    edits.insert(endOf(statement), '))');
  } else if (statement.bodies?.length) {
    keepValue(statement, true, edits);
    edits.insert(end, ';var $$value;return $$last($$value);');
  }
}

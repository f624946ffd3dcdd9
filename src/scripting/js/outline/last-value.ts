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

/** Has each expression that may be the last to run put its value in `$$value`. Returns whether there is one. */
function keepValue(statement: Statement, isLast: boolean, edits: Edits): boolean {
  if (statement.bodies === undefined) {
    if (!isLast || !isValuedExpression(statement)) return false;
    edits.insert(startOf(statement), '$$value = (');
    edits.insert(endOf(statement), ')');
    return true;
  }
  const isLoop = LOOP.test(statement.outline);
  // A `break` within an earlier loop or switch leaves only that.
  if (!isLast && (isLoop || statement.outline.startsWith('switch '))) return false;
  let isKept = false;
  for (const body of statement.bodies) {
    for (const [index, each] of body.entries()) {
      const next = body[index + 1];
      if (keepValue(each, next ? LEAVES_BODY.test(next.outline) : isLast, edits)) isKept = true;
    }
  }
  if (isKept && isLoop) {
    const round = statement.bodies[0]?.[0]?.whole as Token[];
    edits.open((round[0] as Token).start, '{$$value = void 0;');
    edits.insert((round.at(-1) as Token).end, '}');
  }
  return isKept;
}

/** `end` is where the script's code ends. */
export function returnValueOf(statement: Statement, end: number, edits: Edits): void {
  if (isValuedExpression(statement)) {
    edits.insert(startOf(statement), MAY_BE_FUNCTION.test(statement.outline) ? 'return $$call((' : 'return $$last((');
    edits.insert(endOf(statement), '))');
  } else if (keepValue(statement, true, edits)) {
    edits.insert(end, ';var $$value;return $$last($$value);');
  }
}

// Makes a script return what its writer meant: its last expression, or what its lone function gives.
// The lines stay as they are. guest/ending.ts has the two functions that the new code calls.
import type { Supervisor } from '../../engine/machine/machine.ts';
import { Edits } from '../edits.ts';
import { bodyIn } from '../wrapper.ts';
import { DECLARATION, isValuedExpression, returnValueOf } from './last-value.ts';
import { endOf, type Statement, startOf, statementsOf } from './statements.ts';
import { startOfCode, type Token, tokenise } from './tokens.ts';

/** What a default export without a name is called. */
const UNNAMED = '$$main';

// These are matched against the outline of a statement.
const FUNCTION = /^(?:async )?function (?:\* )?([^ (*]+)/;
const FUNCTION_VARIABLE = /^(?:const|let|var) (\S+) = (?:async )?(?:function |\S+ =>)/;
/** How a module asks whether it is the program that was started. */
const IS_PROGRAM = /require\.main===?module$|^import\.meta\.(?:main$|url===)/;

const functionNameOf = ({ outline }: Statement): string | undefined =>
  (FUNCTION.exec(outline) ?? FUNCTION_VARIABLE.exec(outline))?.[1];

class Ending {
  readonly #edits: Edits;
  readonly #words: Token[];
  readonly #functions: Map<string, Statement> = new Map();
  /** The statements that run. Those that only name a function are erased. */
  readonly #kept: Statement[] = [];
  /** The function that the script exports, or names at its end. */
  #chosen: string | undefined;

  constructor(edits: Edits, words: Token[]) {
    this.#edits = edits;
    this.#words = words;
  }

  write(statements: Statement[], end: number): void {
    for (const statement of statements) {
      const name = functionNameOf(statement);
      if (name !== undefined) this.#functions.set(name, statement);
    }
    for (const statement of statements) this.#unexport(statement, statement === statements.at(-1));
    const entries = this.#entries();
    if (entries.length === 1) this.#edits.insert(end, `;return $$call(${entries[0]});`);
    else if (entries.length > 1) {
      const message = `The script defines ${entries.slice(0, 5).join(', ')}, but calls none of them. End it with a call.`;
      this.#edits.insert(end, `;throw new Error(${JSON.stringify(message)});`);
    } else {
      const last = this.#kept.findLast(({ outline }) => !FUNCTION.test(outline));
      if (last) returnValueOf(last, end, this.#edits);
    }
  }

  #unexport(statement: Statement, isLast: boolean): void {
    const { prefix, tokens, outline } = statement;
    const isDefault = prefix.length > 1;
    const namesFunction = (isDefault || isLast) && this.#functions.has(outline);
    if (namesFunction) this.#chosen = outline;
    if (namesFunction || (outline === '{' && prefix.length === 1)) {
      this.#edits.replace(startOf(statement), endOf(statement), ';');
      return;
    }
    this.#kept.push(statement);
    const condition = tokens[0]?.text === 'if' ? tokens[1] : undefined;
    if (condition?.inner && IS_PROGRAM.test(condition.inner.map(({ text }) => text).join(''))) {
      this.#edits.replace(condition.start, condition.end, '(true)');
    }
    const name = FUNCTION.exec(outline)?.[1];
    const isUnnamed = name === undefined && (isDefault || /^(?:async )?function /.test(outline));
    if (isDefault || isUnnamed) this.#chosen = name ?? UNNAMED;
    if (isUnnamed) this.#edits.close(endOf(statement), ';');
    if (isUnnamed || prefix.length > 0) {
      this.#edits.replace(startOf(statement), (tokens[0] as Token).start, isUnnamed ? `;const ${UNNAMED} = ` : ';');
    }
  }

  /** The functions that no other statement names, so that they have not run. */
  #unused(): Set<string> {
    const unused = new Set(this.#functions.keys());
    let at = 0;
    for (const { text, start } of unused.size > 0 ? this.#words : []) {
      while (at < this.#kept.length && endOf(this.#kept[at] as Statement) <= start) at++;
      const user = this.#kept[at];
      if (user && startOf(user) <= start && user !== this.#functions.get(text)) unused.delete(text);
    }
    return unused;
  }

  /** The functions of which one must be called. A script that does work of its own may have a helper to spare. */
  #entries(): string[] {
    const unused = this.#unused();
    const chosen = this.#chosen;
    if (chosen !== undefined) return chosen === UNNAMED || unused.has(chosen) ? [chosen] : [];
    if (unused.size === 0) return [];
    if (unused.has('main') && !isValuedExpression(this.#kept.at(-1) as Statement)) return ['main'];
    const awaits = ({ tokens }: Statement): boolean => tokens.some(({ text }) => text === 'await');
    const isIdle = (each: Statement): boolean =>
      functionNameOf(each) !== undefined || (DECLARATION.test(each.outline) && !awaits(each));
    return this.#kept.every(isIdle) ? [...unused] : [];
  }
}

/** For TypeScript's parser, to which a function without a name is no statement unless it is exported. */
export function withUnnamedExported(script: string): string {
  const start = startOfCode(script);
  return script.slice(0, start) + script.slice(start).replace(/^(?:async\s+)?function\s*\(/, 'export default $&');
}

/** The source is JavaScript: the script in its wrapper. */
export function withEnding(source: string, supervisor: Supervisor): string {
  const { outermost, words } = tokenise(source, supervisor);
  const body = bodyIn(outermost)?.inner ?? [];
  const edits = new Edits(source);
  new Ending(edits, words).write(statementsOf(body), body.at(-1)?.end ?? 0);
  return edits.apply();
}

// Makes a script into a function of QuickJS: with an ending if it needs one, and without its types if it has any.
import type { Supervisor } from '../engine/machine/machine.ts';
import { withEnding, withUnnamedExported } from './outline/ending.ts';
import { FIRST_FILE_NAME, LACKS_RETURN, NO_MODULES } from './protocol.ts';
import type { Handle, QuickJs } from './quickjs.ts';
import { stripTypes, withTypeArgumentsMarked } from './typescript.ts';
import { asFunction, explained, isAtModuleSyntax, type ScriptError } from './wrapper.ts';

const IS_BODY = "A saved script exports nothing: it is a function's body, which reads args and returns its result.";

/** Returns `undefined` if the source does not compile, and leaves the exception in QuickJS. */
type Evaluate = (javaScript: string) => Handle | undefined;

export class Compiler {
  readonly #quickJs: QuickJs;
  readonly #describe: (exception: Handle) => ScriptError;

  constructor(quickJs: QuickJs, describe: (exception: Handle) => ScriptError) {
    this.#quickJs = quickJs;
    this.#describe = describe;
  }

  asWritten(script: string, fileName: string, supervisor: Supervisor): Handle | ScriptError {
    return this.#compile(script, supervisor, (javaScript) => this.#quickJs.evaluate(javaScript, fileName, false));
  }

  /** Gives nothing for TypeScript or a mistake. */
  asExpression(script: string, fileName: string): Handle | undefined {
    return withTypeArgumentsMarked(script) ? undefined : this.#attempt(asFunction(`return ${script}`), fileName, false);
  }

  withEnding(script: string, fileName: string, supervisor: Supervisor): Handle | ScriptError {
    return this.#compile(withUnnamedExported(script), supervisor, (javaScript) => {
      const ended = withEnding(javaScript, supervisor);
      // A mistake is reported as it stands in the script's own text.
      const withValue = ended === javaScript ? undefined : this.#attempt(ended, fileName, false);
      return withValue ?? this.#quickJs.evaluate(javaScript, fileName, false);
    });
  }

  /** For a script that is to be saved. Gives a mistake, a warning, or an empty text. */
  check(script: string, supervisor: Supervisor): string | ScriptError {
    let lacksReturn = false;
    const compiled = this.#compile(script, supervisor, (javaScript) => {
      lacksReturn = withEnding(javaScript, supervisor) !== javaScript;
      return this.#quickJs.evaluate(javaScript, FIRST_FILE_NAME, true);
    });
    if (typeof compiled === 'number') return lacksReturn ? LACKS_RETURN : '';
    return compiled.message === NO_MODULES ? { ...compiled, message: `${NO_MODULES} ${IS_BODY}` } : compiled;
  }

  #compile(script: string, supervisor: Supervisor, evaluate: Evaluate): Handle | ScriptError {
    const quickJs = this.#quickJs;
    const source = asFunction(script);
    const marked = withTypeArgumentsMarked(source);
    const mayHaveTypeArguments = marked !== undefined && !this.#compiles(marked);
    const asJavaScript = mayHaveTypeArguments ? undefined : evaluate(source);
    if (asJavaScript !== undefined) return asJavaScript;
    quickJs.release(quickJs.takeException());
    const stripped = stripTypes(source, mayHaveTypeArguments && this.#compiles(source), supervisor);
    if (typeof stripped !== 'string' && stripped.isFinal) {
      return { kind: 'error', message: stripped.message, trace: '', line: stripped.line };
    }
    const body = evaluate(typeof stripped === 'string' ? stripped : source);
    if (body !== undefined) return body;
    const error = this.#describe(quickJs.takeException());
    // The parser that came further has found the real mistake. Only TypeScript's gets past an `export`.
    const isAtModule = isAtModuleSyntax(error, source);
    const isBetter = typeof stripped !== 'string' && (stripped.line > error.line || isAtModule);
    if (isAtModule && !isBetter) return { ...error, message: NO_MODULES };
    return explained(isBetter ? { ...error, ...stripped } : error, source, supervisor);
  }

  /** Forgets the error. */
  #attempt(source: string, fileName: string, compileOnly: boolean): Handle | undefined {
    const compiled = this.#quickJs.evaluate(source, fileName, compileOnly);
    if (compiled === undefined) this.#quickJs.release(this.#quickJs.takeException());
    return compiled;
  }

  #compiles(source: string): boolean {
    const compiled = this.#attempt(source, FIRST_FILE_NAME, true);
    if (compiled !== undefined) this.#quickJs.release(compiled);
    return compiled !== undefined;
  }
}

// Finds every program that a command would run, however it is wrapped.
import { basename, resolve } from 'node:path';
import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';
import { unwrap } from './wrappers.ts';

export const SHELLS: ReadonlySet<string> = new Set([
  'sh',
  'bash',
  'dash',
  'zsh',
  'ksh',
  'ash',
  'fish',
  'csh',
  'tcsh',
  'xonsh',
]);

const MAX_DEPTH = 32;

export interface Invocation {
  /** In lower case, without its folder. */
  program: string;
  args: string[];
  /** The arguments that are not options. */
  operands: string[];
  /** An argument as an absolute path, going by any `cd` before it. */
  path(word: string): string;
  /** The files that it is redirected from and to. */
  reads: string[];
  writes: string[];
  /** The programs whose output reaches its stdin, and those in substitutions in its code or script argument. */
  piped: Invocation[];
  substituted: Invocation[];
  elevated: boolean;
  /** It is a call of the function that it is in, in a pipeline or the background. */
  multiplies: boolean;
  inLoop: boolean;
}

/** What surrounds a command. */
interface Scope {
  depth: number;
  piped: Invocation[];
  elevated: boolean;
  inFunction: string | undefined;
  forks: boolean;
  inLoop: boolean;
}

type Surroundings = Pick<Invocation, 'reads' | 'writes' | 'substituted'> & { stdin: string | undefined };

/** The code that a shell is given with -c, and whether it reads its code from stdin instead. */
export function shellCode(args: string[]): { code: string | undefined; fromStdin: boolean } {
  const operand = args.find((word, at) => !/^[-+]/.test(word) && !/^[-+]\w*o$/i.test(args[at - 1] ?? ''));
  const has = (letter: string): boolean => args.some((word) => /^-[a-z]+$/i.test(word) && word.includes(letter));
  if (has('n')) return { code: undefined, fromStdin: false };
  return {
    code: has('c') ? operand : undefined,
    fromStdin: !has('c') && (operand === undefined || operand === '/dev/stdin' || has('s')),
  };
}

class Finder {
  readonly found: Invocation[] = [];
  readonly #home: string;
  #cwd: string;

  constructor(cwd: string, home: string) {
    this.#cwd = cwd;
    this.#home = home;
  }

  script(text: string, scope: Scope): void {
    if (scope.depth > MAX_DEPTH) throw new RangeError();
    this.#visit(parse(text), { ...scope, depth: scope.depth + 1 });
  }

  /** Gives the invocations inside the node. */
  #visit(node: SyntaxNode, scope: Scope): Invocation[] {
    const from = this.found.length;
    if (node.type === 'Command') this.#command(node, scope);
    else if (node.type === 'Pipeline') {
      const forks = scope.forks || node.commands.length > 1;
      let { piped } = scope;
      // The nearest few stages are enough, and keep a pipeline of any length cheap.
      for (const stage of node.commands)
        piped = [...piped, ...this.#visit(stage, { ...scope, piped, forks })].slice(-MAX_DEPTH);
    } else {
      const cwd = this.#cwd;
      const inner = { ...scope };
      if (node.type === 'Function') Object.assign(inner, { inFunction: node.name.value, forks: false });
      if (node.type === 'Statement' && node.background) inner.forks = true;
      if (node.type === 'While') inner.inLoop = true;
      forEachChild(node, (child) => this.#visit(child, inner));
      if (['Subshell', 'CommandExpansion', 'Function'].includes(node.type)) this.#cwd = cwd;
    }
    return this.found.slice(from);
  }

  #command(node: Command, scope: Scope): void {
    const around: Surroundings = { reads: [], writes: [], substituted: [], stdin: undefined };
    const piped = [...scope.piped];
    forEachChild(node, (child) => {
      const inside = this.#visit(child, { ...scope, piped: [] });
      if (child.type === 'Word' && /^["']?([$<]\(|`)/.test(child.text)) around.substituted.push(...inside);
      if (child.type === 'HereString' || (child.type === 'Redirect' && child.operator === '<')) piped.push(...inside);
    });
    for (const redirect of node.redirects) {
      if (redirect.type === 'HereDoc') around.stdin = redirect.body.text;
      else if (redirect.type === 'HereString') around.stdin = redirect.target?.value;
      else (redirect.operator === '<' ? around.reads : around.writes).push(redirect.target?.value ?? '');
    }
    const words = [...(node.name ? [node.name] : []), ...node.args].map((word) =>
      word.type === 'Word' ? word.value : word.text,
    );
    this.#words(words, around, { ...scope, piped });
  }

  #words([name = '', ...args]: string[], around: Surroundings, scope: Scope): void {
    if (scope.depth > MAX_DEPTH) throw new RangeError();
    const [cwd, program] = [this.#cwd, basename(name).toLowerCase()];
    const path = (word: string): string =>
      resolve(
        cwd,
        word.replace(/^(~\w*|\$HOME|\$\{HOME\})(?=\/|$)/, () => this.#home),
      );
    const operands = args.filter((word) => !word.startsWith('-'));
    const { piped, elevated, inLoop } = scope;
    const multiplies = scope.forks && name === scope.inFunction;
    this.found.push({ ...around, program, args, operands, path, piped, elevated, multiplies, inLoop });
    if (program === 'cd') this.#cwd = path(operands[0] ?? '~');

    const inner = { ...scope, depth: scope.depth + 1, elevated: elevated || /^(sudo|doas|pkexec|su)$/.test(program) };
    const wrapped = unwrap(program, args);
    const isText = program === 'watch' || wrapped?.options.includes('-S');
    if (wrapped && isText && program !== 'sudo') this.script(wrapped.inner.join(' '), inner);
    else if (wrapped?.inner.length) this.#words(wrapped.inner, around, inner);
    else if (program === 'eval') this.script(args.join(' '), inner);
    else if (program === 'su' && args.includes('-c')) this.script(args[args.indexOf('-c') + 1] ?? '', inner);
    else if (program === 'find') {
      const start = args.findIndex((word) => /^-exec(dir)?$/.test(word));
      if (start !== -1) this.#words(args.slice(start + 1), around, inner);
    } else if (SHELLS.has(program)) {
      const { code, fromStdin } = shellCode(args);
      const echoed = piped.findLast((each) => /^(echo|printf)$/.test(each.program))?.operands.join(' ');
      this.script((fromStdin ? (around.stdin ?? echoed) : code) ?? '', fromStdin ? { ...inner, piped: [] } : inner);
      this.#cwd = cwd;
    }
  }
}

/** Throws a RangeError for a command that is nested too deeply. */
export function invocationsIn(command: string, cwd: string, home: string): Invocation[] {
  const finder = new Finder(cwd, home);
  finder.script(command, { depth: 0, piped: [], elevated: false, inFunction: undefined, forks: false, inLoop: false });
  return finder.found;
}

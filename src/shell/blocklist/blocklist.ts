import { basename } from 'node:path';
import { type Invocation, invocationsIn } from './invocations.ts';
import { type HomeAndStart, RULES, type Rule } from './rules.ts';

export interface Verdict {
  rule: string;
  refusal: string;
}

/** An operator's rule is a program and some words, all of which must be among its arguments. */
function operatorRule(text: string): Rule {
  const [name = '', ...words] = text.split(/\s+/);
  return {
    does: 'is one that the operator has blocked',
    matches: ({ program, args }: Invocation): boolean =>
      program === basename(name).toLowerCase() && words.every((word) => args.includes(word)),
  };
}

/** Catches accidents. It is no boundary: it cannot know what a variable, a script or a program will do. */
export class Blocklist {
  readonly #rules: [name: string, rule: Rule][];
  readonly #place: HomeAndStart;

  constructor({ block, unblock, start, home }: HomeAndStart & { block: string[]; unblock: string[] }) {
    this.#place = { start, home };
    this.#rules = [
      ...Object.entries(RULES).filter(([name]) => !unblock.includes(name) && !unblock.includes('all')),
      ...block.map((text): [string, Rule] => [text, operatorRule(text)]),
    ];
  }

  /** Nothing, for a command that may run. */
  judge(command: string, cwd: string): Verdict | undefined {
    if (command.includes('\0')) return { rule: '', refusal: "A command cannot hold a NUL. Write it as printf '\\0'." };
    if (this.#rules.length === 0) return undefined;
    let invocations: Invocation[];
    try {
      invocations = invocationsIn(command, cwd, this.#place.home);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return { rule: '', refusal: 'The command is nested too deeply to be checked. Write it more simply.' };
    }
    const [name, rule] =
      this.#rules.find(([, each]) => invocations.some((one) => each.matches(one, this.#place))) ?? [];
    if (name === undefined || rule === undefined) return undefined;
    const lift = Object.hasOwn(RULES, name) ? ` An operator can lift the rule with --shell-unblock ${name}.` : '';
    return { rule: name, refusal: `Blocked by the rule "${name}": the command ${rule.does}. Nothing was run.${lift}` };
  }
}

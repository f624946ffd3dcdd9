// Reads OTEL_* variables. They are often set for a whole machine, so a bad one is reported and does not stop Pinion.
import { unescape as percentDecode } from 'node:querystring';
import { log } from '../../base/log.ts';
import { type Environment, variable } from './switch.ts';

/** The most that a timer takes. */
const MAX_NUMBER: number = 2 ** 31 - 1;

/** Names are without `OTEL_`. No message shows a value, which may be a secret. */
export class Variables {
  readonly env: Environment;
  readonly #reported: Set<string> = new Set();

  constructor(env: Environment) {
    this.env = env;
  }

  text(name: string): string | undefined {
    return variable(this.env, name);
  }

  /** Both signals may read one variable, which is still reported once. */
  report(problem: string): void {
    if (!this.#reported.has(problem)) log('error', problem);
    this.#reported.add(problem);
  }

  number(name: string, usual: number, least: number = 1, most: number = MAX_NUMBER): number {
    const value = Number(this.text(name) ?? usual);
    if (value >= least && value <= most) return value;
    this.report(`OTEL_${name} must be a number from ${least} to ${most}, so ${usual} is used.`);
    return usual;
  }

  /** The first choice is the default. */
  choice<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
    const value = (this.text(name)?.toLowerCase() ?? choices[0]) as Choice;
    if (choices.includes(value)) return value;
    this.report(`OTEL_${name} must be one of ${choices.join(', ')}, so ${choices[0]} is used.`);
    return choices[0];
  }

  /** From `a=1,b=2`, with percent escapes. */
  pairs(name: string): [string, string][] {
    const items = (this.text(name) ?? '').split(',').filter((item) => item.trim() !== '');
    return items.flatMap((item, index): [string, string][] => {
      const at = item.indexOf('=');
      const key = item.slice(0, Math.max(at, 0)).trim();
      if (key !== '') return [[percentDecode(key), percentDecode(item.slice(at + 1).trim())]];
      this.report(`item ${index + 1} of OTEL_${name} is not NAME=VALUE, and is left out. Write a comma as %2C.`);
      return [];
    });
  }
}

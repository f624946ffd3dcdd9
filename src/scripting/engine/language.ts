import type { JsonObject } from '../../base/json.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import type { ContentBlock } from '../../core/result.ts';
import type { ScriptCalls } from './calls.ts';
import type { HostAnswer, Program, Variables } from './job.ts';

export type DeclaredArguments = [name: string, schema: JsonObject][];

/** All that differs between languages, apart from their machines, which are loaded on first use. */
export interface LanguageDescriptor {
  name: string;
  /** The tool that runs a caller's own script. `kept` is what a session keeps. */
  tool: { describe(runtime: 'wasm' | 'tcl'): string; script: string; kept: string };
  /** A tool's file: the comments before its first command, what marks a line as one, and whether untagged text counts. */
  file: { extension: RegExp; header: RegExp; marks: RegExp; leadDescribes: boolean };
  /** Does what a script's request means. The hold is released with the answer. */
  answer(words: string[], calls: ScriptCalls, hold: Hold): MaybePromise<HostAnswer>;
  /** The blocks that take the place of a script's value, if that stands for a result with images or the like. */
  mediaOf?(value: string, calls: ScriptCalls): ContentBlock[] | undefined;
  /** The tools of requests that will never start. */
  toolsIn(requests: string[][]): string[];
  /** What an error shows of the line that failed. */
  quoteLine(script: string, line: number): string;
  /** How a saved tool's script gets its arguments. */
  variablesOf(args: JsonObject, declared: DeclaredArguments, wantsJson: boolean): Variables;
  /** A value as a script would give it, and whether a text stands for the value in another form. */
  toText(value: unknown): string;
  standsFor(text: string, value: unknown): boolean;
  /** A program that finds the script's first mistake without running it. The mistake is its value or its error. */
  syntaxCheck(script: string): Program;
}

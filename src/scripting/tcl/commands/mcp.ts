// mcp::call, mcp::parallel and mcp::tools.

import type { JsonObject } from '../../../base/json.ts';
import { isObject } from '../../../base/json.ts';
import type { CallContext, Nesting } from '../../../core/context.ts';
import type { Pipeline } from '../../../core/pipeline.ts';
import { textOf } from '../../../core/result.ts';
import type { Tool } from '../../../core/tool.ts';
import { inPairs, wrongArguments } from './answer.ts';
import { formatList, parseList } from './lists.ts';
import { dictToArguments } from './values.ts';

/** The calls of one mcp::parallel that are in flight at once. */
const LANES = 32;

function jsonToArguments(json: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(json.trim() || '{}');
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Makes one script's calls, with the rights of its caller. */
export class McpCommands {
  readonly #pipeline: Pipeline;
  readonly #most: { depth: number; calls: number };
  readonly #context: CallContext;

  constructor(pipeline: Pipeline, most: { depth: number; calls: number }, context: CallContext) {
    this.#pipeline = pipeline;
    this.#most = most;
    this.#context = context;
  }

  async answer([, verb, ...words]: string[]): Promise<string> {
    if (verb === 'tools')
      return formatList(this.#pipeline.registry.visibleTo(this.#context.caller).map(({ name }) => name));
    const asJson = words[0] === '-json';
    const [first, ...rest] = asJson ? words.slice(1) : words;
    if (verb === 'call') {
      if (first === undefined || rest.length > 1) throw wrongArguments('mcp::call ?-json? name ?arguments?');
      return this.#call(first, rest[0] ?? '', asJson);
    }
    const calls = first === undefined || rest.length > 0 ? undefined : parseList(first);
    if (calls === undefined || calls.length % 2 !== 0)
      throw wrongArguments('mcp::parallel ?-json? {name arguments ...}');
    return formatList(await this.#parallel(inPairs(calls), asJson));
  }

  async #call(name: string, given: string, asJson: boolean): Promise<string> {
    const nesting = this.#context.nesting as Nesting;
    if (nesting.depth > this.#most.depth) {
      throw new Error(
        `Calls are nested past the depth limit of ${this.#most.depth}. Look for a tool that calls itself.`,
      );
    }
    if (++nesting.tally.calls > this.#most.calls) {
      throw new Error(
        `The script is past its limit of ${this.#most.calls} tool calls. Make fewer, or raise --tcl-calls.`,
      );
    }
    const readArguments = ({ inputSchema }: Tool): JsonObject => {
      const args = asJson ? jsonToArguments(given) : dictToArguments(given, inputSchema);
      if (args) return args;
      throw new Error(`The arguments of ${name} must be ${asJson ? 'a JSON object' : 'a dict; for JSON, use -json'}.`);
    };
    const result = await this.#pipeline.callTool(name, readArguments, this.#context);
    if (result.isError) throw new Error(textOf(result));
    return asJson ? JSON.stringify(result) : textOf(result);
  }

  /** After a failure no more calls start, but those in flight finish, since they may be changing something. */
  async #parallel(calls: [name: string, given: string][], asJson: boolean): Promise<string[]> {
    const results: string[] = [];
    const pending = calls.entries();
    let failure: Error | undefined;
    const lane = async (): Promise<void> => {
      for (const [index, [name, given]] of pending) {
        // Quick tools answer on the spot, and other callers must get their turn between them.
        await new Promise(setImmediate);
        if (failure || this.#context.isCancelled) return;
        try {
          results[index] = await this.#call(name, given, asJson);
        } catch (error) {
          failure ??= new Error(`Call ${index + 1} of ${calls.length} (${name}) failed: ${(error as Error).message}`);
        }
      }
    };
    await Promise.all(Array.from({ length: Math.min(LANES, calls.length) }, lane));
    if (failure) throw failure;
    return results;
  }
}

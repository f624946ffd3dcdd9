// mcp::call, mcp::parallel and mcp::tools.

import type { JsonObject } from '../../../base/json.ts';
import { isObject } from '../../../base/json.ts';
import { JSON_LIMITS, parsedSize } from '../../../base/json-limits.ts';
import type { MaybePromise } from '../../../base/waiting.ts';
import { Lease } from '../../../core/budget.ts';
import type { CallContext, Nesting } from '../../../core/context.ts';
import type { Pipeline } from '../../../core/pipeline.ts';
import { textOf } from '../../../core/result.ts';
import type { Tool } from '../../../core/tool.ts';
import type { TclLimits } from '../../engine/limits.ts';
import { checkRequestLength, MAX_DEPTH } from '../../engine/limits.ts';
import { inPairs, wrongArguments } from './answer.ts';
import { formatList } from './lists.ts';
import { dictToArguments, parseArgumentList } from './values.ts';

/** The calls of one mcp::parallel that are in flight at once. */
const LANES = 32;
/** A result is held as itself, as part of the answer, and as the copy that goes to the worker. */
const COPIES_OF_RESULT = 3;

function jsonToArguments(json: string, lease: Lease): JsonObject | undefined {
  const bytes = parsedSize(json);
  if (bytes === Infinity) throw new Error(`A call's arguments ${JSON_LIMITS}`);
  lease.take(bytes);
  try {
    const value: unknown = JSON.parse(json.trim() || '{}');
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Makes one script's calls, with the rights of its caller and within its caller's budget. */
export class McpCommands {
  readonly #pipeline: Pipeline;
  readonly #limits: TclLimits;
  readonly #context: CallContext;

  constructor(pipeline: Pipeline, limits: TclLimits, context: CallContext) {
    this.#pipeline = pipeline;
    this.#limits = limits;
    this.#context = context;
  }

  async answer(request: string[]): Promise<string> {
    const length = checkRequestLength(request, this.#limits);
    const { caller } = this.#context;
    const lease = new Lease(caller.account).take(2 * length);
    try {
      return await caller.account.time.inTurn(() => this.#answer(request, lease));
    } finally {
      lease.release();
    }
  }

  #answer([, verb, ...words]: string[], lease: Lease): MaybePromise<string> {
    if (verb === 'tools') {
      return formatList(this.#pipeline.registry.visibleTo(this.#context.caller).map(({ name }) => name));
    }
    const asJson = words[0] === '-json';
    const [first, ...rest] = asJson ? words.slice(1) : words;
    if (verb === 'call') {
      if (first === undefined || rest.length > 1) throw wrongArguments('mcp::call ?-json? name ?arguments?');
      return this.#call(first, rest[0] ?? '', asJson);
    }
    const calls = first === undefined || rest.length > 0 ? undefined : parseArgumentList(first, lease);
    if (calls === undefined || calls.length % 2 !== 0) {
      throw wrongArguments('mcp::parallel ?-json? {name arguments ...}');
    }
    return this.#parallel(inPairs(calls), asJson, lease);
  }

  #checkCallLimits(): void {
    const { depth, tally } = this.#context.nesting as Nesting;
    const { calls } = this.#limits;
    if (depth > MAX_DEPTH) {
      throw new Error(`Calls are nested past the depth limit of ${MAX_DEPTH}. Look for a tool that calls itself.`);
    }
    tally.calls++;
    if (tally.calls > calls) {
      throw new Error(`The script is past its limit of ${calls} tool calls. Make fewer, or raise --tcl-calls.`);
    }
  }

  async #call(name: string, given: string, asJson: boolean): Promise<string> {
    this.#checkCallLimits();
    const { account } = this.#context.caller;
    const lease = new Lease(account);
    const readArguments = ({ inputSchema }: Tool): JsonObject => {
      const args = asJson ? jsonToArguments(given, lease) : dictToArguments(given, inputSchema, lease);
      if (args) return args;
      throw new Error(`The arguments of ${name} must be ${asJson ? 'a JSON object' : 'a dict; for JSON, use -json'}.`);
    };
    try {
      const result = await this.#pipeline.callTool(name, readArguments, this.#context);
      if (result.isError) throw new Error(textOf(result));
      return asJson ? account.time.measure(() => JSON.stringify(result)) : textOf(result);
    } finally {
      lease.release();
    }
  }

  /** After a failure no more calls start, but those in flight finish, since they may be changing something. */
  async #parallel(calls: [name: string, given: string][], asJson: boolean, lease: Lease): Promise<string> {
    const { memoryBytes } = this.#limits;
    const { time } = this.#context.caller.account;
    const elements: string[] = [];
    const pending = calls.entries();
    let gathered = 0;
    let failure: Error | undefined;
    const gather = (index: number, text: string): void => {
      gathered += text.length;
      if (gathered > memoryBytes) {
        const limit = `the script's memory limit of ${memoryBytes / 2 ** 20} MB`;
        throw new Error(`The results together are past ${limit}. Make fewer calls at once, or raise --tcl-memory-mb.`);
      }
      lease.take(COPIES_OF_RESULT * text.length);
      elements[index] = time.measure(() => formatList([text]));
    };
    const lane = async (): Promise<void> => {
      for (const [index, [name, given]] of pending) {
        // Quick tools answer on the spot, and other callers must get their turn between them.
        await new Promise<void>((resolve) => time.later(resolve));
        if (failure || this.#context.isCancelled) return;
        try {
          gather(index, await this.#call(name, given, asJson));
        } catch (error) {
          failure ??= new Error(`Call ${index + 1} of ${calls.length} (${name}) failed: ${(error as Error).message}`);
        }
      }
    };
    await Promise.all(Array.from({ length: Math.min(LANES, calls.length) }, lane));
    if (failure) throw failure;
    return elements.join(' ');
  }
}

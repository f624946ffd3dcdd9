import type { JsonObject } from '../base/json.ts';
import { type Caller, mayCall } from './caller.ts';
import type { CallContext } from './context.ts';
import { CallRejected, McpError } from './errors.ts';
import { MAX_NAME_LENGTH, plainName } from './names.ts';
import type { ToolResult } from './result.ts';
import { errorResult } from './result.ts';
import type { Right } from './rights.ts';
import { SWITCHES } from './rights.ts';
import { type Check, LISTINGS, type Listing, type Tool } from './tool.ts';
import { checkFor } from './validation.ts';

/** Has tools that are not read until someone looks for them. */
export interface ToolSource {
  /** Brings the registry up to date. It is cheap when nothing has changed. */
  refresh(): void;
  /** May find one tool for less than that. */
  peek?(name: string): void;
  /** Why a tool that should be there is not. */
  whyMissing(name: string): string | undefined;
  /** Stands in for a tool that may be there once its server has started. */
  provisional?(name: string): Tool | undefined;
}

interface Entry {
  tool: Tool;
  check: Check | undefined;
}

/** Hears of every call, once it has ended. */
export type CallObserver = (
  tool: string,
  outcome: 'ok' | 'error' | 'refused',
  milliseconds: number,
  context: CallContext,
) => void;

/** All the tools, and the one way to call any of them. */
export class Registry {
  witness: CallObserver = (): void => {};
  readonly #on: ReadonlySet<Right>;
  readonly #listings: readonly string[];
  readonly #entries: Map<string, Entry> = new Map();
  readonly #sources: ToolSource[] = [];
  readonly #listeners: ((changed: Tool[]) => void)[] = [];
  #sorted: Tool[] | undefined;

  constructor(on: ReadonlySet<Right>, listing: Listing) {
    this.#on = on;
    this.#listings = LISTINGS.slice(0, LISTINGS.indexOf(listing) + 1);
  }

  addSource(source: ToolSource): void {
    this.#sources.push(source);
  }

  /** Adds tools that nobody can have missed, so nobody is told. */
  load(tools: Tool[]): void {
    for (const tool of tools) this.#entries.set(tool.name, { tool, check: tool.check });
    this.#sorted = undefined;
  }

  /** Adds or replaces some tools and removes others, as one change. */
  update(added: Tool[], removed: string[] = []): void {
    const changed = [...added, ...removed.flatMap((name) => this.#entries.get(name)?.tool ?? [])];
    for (const name of removed) this.#entries.delete(name);
    this.load(added);
    if (changed.length > 0) for (const listener of this.#listeners) listener(changed);
  }

  onChange(listener: (changed: Tool[]) => void): void {
    this.#listeners.push(listener);
  }

  refresh(): void {
    for (const source of this.#sources) source.refresh();
  }

  /** Looks no further than what is already here. */
  has(name: string): boolean {
    return this.#entries.has(name);
  }

  find(name: string): Tool | undefined {
    return this.#entry(name)?.tool;
  }

  /** The tools that a caller may call, by name. */
  visibleTo(caller: Caller): Tool[] {
    this.refresh();
    this.#sorted ??= Array.from(this.#entries.values(), ({ tool }) => tool)
      .filter(({ listed }) => listed !== 'alias')
      .sort((one, other) => (one.name < other.name ? -1 : 1));
    return this.#sorted.filter((tool) => mayCall(caller, tool));
  }

  /** Those of them that `tools/list` shows. */
  listedFor(caller: Caller): Tool[] {
    return this.visibleTo(caller).filter(({ listed = 'default' }) => this.#listings.includes(listed));
  }

  /** The tool, if the caller may call it. Otherwise throws a `CallRejected`. */
  reach(name: string, caller: Caller): Tool {
    return this.#admit(name, caller).tool;
  }

  /** Throws a `CallRejected` at once, or not at all: whatever goes wrong in the tool becomes an error result. */
  call(name: string, args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> {
    const began = performance.now();
    const { tool } = this.#vet(name, args, context);
    const counted = (result: ToolResult): ToolResult => {
      this.witness(tool.name, result.isError ? 'error' : 'ok', performance.now() - began, context);
      return result;
    };
    const failed = (error: unknown): ToolResult => {
      const result = counted(errorResult(`Error: ${error instanceof Error ? error.message : String(error)}`));
      if (error instanceof McpError) throw error;
      return result;
    };
    try {
      const result = tool.handler(args as never, context);
      return result instanceof Promise ? result.then(counted, failed) : counted(result);
    } catch (error) {
      return failed(error);
    }
  }

  #vet(name: string, args: JsonObject, context: CallContext): Entry {
    try {
      const entry = this.#admit(name, context.caller);
      entry.check ??= checkFor(entry.tool.inputSchema);
      const problem = entry.check(args);
      if (problem !== undefined)
        throw new CallRejected('invalid', `Invalid arguments for ${entry.tool.name}: ${problem}.`);
      return entry;
    } catch (error) {
      // A name that is no tool's is the caller's own text, which belongs in neither a metric nor a log.
      this.witness(this.find(name)?.name ?? '(unknown)', 'refused', 0, context);
      throw error;
    }
  }

  #entry(name: string): Entry | undefined {
    const entry = this.#entries.get(name);
    if (entry !== undefined || name.length > 2 * MAX_NAME_LENGTH) return entry;
    for (const source of this.#sources) source.peek?.(name);
    if (!this.#entries.has(name)) this.refresh();
    return this.#entries.get(name) ?? this.#entries.get(plainName(name));
  }

  #admit(name: string, caller: Caller): Entry {
    const entry = this.#entry(name) ?? this.#provisional(plainName(name));
    if (entry === undefined) throw this.#unknown(name.slice(0, MAX_NAME_LENGTH));
    if (!mayCall(caller, entry.tool)) throw this.#lacking(entry.tool, caller);
    return entry;
  }

  #provisional(name: string): Entry | undefined {
    const tool = this.#sources.map((source) => source.provisional?.(name)).find(Boolean);
    return tool && { tool, check: tool.check };
  }

  #unknown(name: string): CallRejected {
    const reason = this.#sources.map((source) => source.whyMissing(plainName(name))).find(Boolean);
    return new CallRejected(
      'unknown',
      `Unknown tool: ${name}. ${reason ?? 'bin__search_tools finds the tools there are.'}`,
    );
  }

  #lacking({ name, right }: Tool, caller: Caller): CallRejected {
    if (caller.rights.has(right))
      return new CallRejected('forbidden', `${name} is not among the --tools of this token. Use another token.`);
    const need = `${name} needs the ${right} right`;
    return this.#on.has(right)
      ? new CallRejected(
          'forbidden',
          `${need}. Send a bearer token that has it, such as the server's PINION_TOKEN, or add it to --anonymous.`,
        )
      : new CallRejected('off', `${need}, which is off. Start the server with ${SWITCHES[right]}.`);
  }
}

import type { ErrorObject, ValidateFunction } from 'ajv';
import { type Caller, type Right, SWITCHES } from '../access/rights.ts';
import { type CallContext, errorResult, type JsonObject, type Tool, type ToolResult } from './tool.ts';
import { explainInvalid, validatorFor } from './validation.ts';

/** Why a call never reached its tool. `off`: no credential would help. `forbidden`: a better one would. */
export class Refusal extends Error {
  readonly kind: 'unknown' | 'off' | 'forbidden' | 'invalid';

  constructor(kind: Refusal['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

interface Entry {
  tool: Tool;
  validate: ValidateFunction | undefined;
}

const MAX_NAME_LENGTH = 128;

function failure(error: unknown): ToolResult {
  return errorResult(`Error: ${error instanceof Error ? error.message : String(error)}`);
}

/** All the tools, and the one way to call any of them. */
export class Registry {
  readonly #on: ReadonlySet<Right>;
  readonly #entries: Map<string, Entry> = new Map();
  readonly #listeners: ((changed: Tool[]) => void)[] = [];

  constructor(on: ReadonlySet<Right>, tools: Tool[]) {
    this.#on = on;
    this.update(tools);
  }

  /** Adds or replaces some tools and removes others, as one change. */
  update(added: Tool[], removed: string[] = []): void {
    const changed = [...added, ...removed.flatMap((name) => this.find(name) ?? [])];
    for (const name of removed) this.#entries.delete(name);
    for (const tool of added) this.#entries.set(tool.name, { tool, validate: undefined });
    if (changed.length > 0) for (const listener of this.#listeners) listener(changed);
  }

  onChange(listener: (changed: Tool[]) => void): void {
    this.#listeners.push(listener);
  }

  find(name: string): Tool | undefined {
    return this.#entries.get(name)?.tool;
  }

  /** The tools that a caller may call, by name. */
  visibleTo(caller: Caller): Tool[] {
    return Array.from(this.#entries.values(), ({ tool }) => tool)
      .filter((tool) => caller.rights.has(tool.right))
      .sort((one, other) => (one.name < other.name ? -1 : 1));
  }

  /** Throws a `Refusal` at once, or not at all: whatever goes wrong in the tool becomes an error result. */
  call(name: string, args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> {
    const entry = this.#entries.get(name);
    if (entry === undefined) {
      throw new Refusal(
        'unknown',
        `Unknown tool: ${name.slice(0, MAX_NAME_LENGTH)}. tools/list names the tools there are.`,
      );
    }
    const { tool } = entry;
    if (!context.caller.rights.has(tool.right)) throw this.#lacking(tool);

    entry.validate ??= validatorFor(tool.inputSchema);
    if (!entry.validate(args)) {
      const error = entry.validate.errors?.at(-1) as ErrorObject;
      throw new Refusal('invalid', `Invalid arguments for ${name}: ${explainInvalid(error)}.`);
    }

    try {
      const result = tool.handler(args as never, context);
      return result instanceof Promise ? result.catch(failure) : result;
    } catch (error) {
      return failure(error);
    }
  }

  #lacking({ name, right }: Tool): Refusal {
    const need = `${name} needs the ${right} right`;
    return this.#on.has(right)
      ? new Refusal(
          'forbidden',
          `${need}. Send a bearer token that has it, such as the server's PINION_TOKEN, or add it to --anonymous.`,
        )
      : new Refusal('off', `${need}, which is off. Start the server with ${SWITCHES[right]}.`);
  }
}

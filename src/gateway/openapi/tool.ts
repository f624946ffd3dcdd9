// What the tool for an operation has in place of what an MCP server would have listed.
import { digitsAt, noteDigits } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { readingOf } from '../../core/from-text.ts';
import type { Tool } from '../../core/tool.ts';
import type { CatalogKeeper } from '../catalog/keeper.ts';
import type { Api, Operation } from './operation.ts';
import { operationsOf } from './packed.ts';

/** A larger API would fill a model's context, so its tools are found by search. */
export const MAX_LISTED = 50;

/** Takes a parameter under the API's own name too. The arguments are changed in place, so that a policy sees one name. */
function useArgumentNames({ parameters, input }: Operation, args: JsonObject): void {
  for (const { name, argument } of parameters) {
    const isAlias = Object.hasOwn(args, name) && !Object.hasOwn(input.properties as JsonObject, name);
    if (!isAlias || Object.hasOwn(args, argument)) continue;
    const digits = digitsAt(args, name);
    if (digits !== undefined) noteDigits(args, argument, digits);
    args[argument] = args[name];
    delete args[name];
  }
}

/** As `fetch` takes a body. The API would get one string in place of the fields. */
function isJsonText({ body, input }: Operation, value: unknown): boolean {
  if (body?.kind !== 'json' || typeof value !== 'string' || !/^\s*[{[]/.test(value)) return false;
  return !readingOf((input.properties as JsonObject).body, input).types.has('string');
}

/** The API checks the values. A name that it would never see is checked here, before anyone is asked to approve. */
function problemWith(operation: Operation, args: JsonObject): string | undefined {
  useArgumentNames(operation, args);
  const { properties, required = [] } = operation.input as { properties: JsonObject; required?: string[] };
  const isKnown = (name: string): boolean => Object.hasOwn(properties, name) || (name === 'body' && !!operation.body);
  const unknown = Object.keys(args).find((name) => !isKnown(name));
  if (unknown !== undefined) {
    const inBody = operation.body ? `. The fields of the request's body go inside "body"` : '';
    const expected = Object.keys(properties).join(', ') || 'no fields';
    return `${JSON.stringify(unknown.slice(0, 100))} is not known; expected ${expected}${inBody}`;
  }
  if (isJsonText(operation, args.body)) return '"body" must be the value itself, and not its JSON text';
  const missing = required.find((name) => !Object.hasOwn(args, name) || (args[name] ?? undefined) === undefined);
  return missing && `"${missing}" is required`;
}

type OperationTool = Tool<JsonObject> & { operation(): Operation | undefined };

/** All tools share this getter. With one of its own, each would be a hash table of nearly a kilobyte. */
const INPUT_SCHEMA: PropertyDescriptor = {
  enumerable: true,
  get(this: OperationTool): JsonObject {
    return this.operation()?.input ?? { type: 'object' };
  },
};

/** `name` is the operation's own. `keeper` has the API as it was last read. */
export function operationTool(plain: Tool<JsonObject>, name: string, keeper: CatalogKeeper): Tool<JsonObject> {
  const operation = (): Operation | undefined => operationsOf(keeper.fetched?.api as Api).find(name);
  const { inputSchema: _, ...others } = plain;
  const tool = Object.assign(others, {
    operation,
    resultSchema(): JsonObject | undefined {
      const result = operation()?.result;
      return result && operationsOf(keeper.fetched?.api as Api).complete(result);
    },
    check(args: JsonObject): string | undefined {
      const found = operation();
      return found && problemWith(found, args);
    },
  });
  return Object.defineProperty(tool, 'inputSchema', INPUT_SCHEMA) as OperationTool;
}

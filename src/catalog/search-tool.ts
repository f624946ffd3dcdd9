import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { Registry } from '../core/registry.ts';
import { jsonResult, type ToolResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { loadSearch, loadSignatures } from './lazy.ts';
import type { ToolIndex } from './search/tool-index.ts';
import { runInSlices, type Steps } from './steps.ts';
import { sourceOf } from './views.ts';

const DEFAULT_LIMIT = 20;

interface SearchArguments {
  query: string;
  limit?: number;
}

function resultFor(tool: Tool): JsonObject {
  const signature = loadSignatures().compactSignature(tool);
  return { mcp_name: tool.name, description: tool.description, source_type: sourceOf(tool), signature };
}

export function searchTool(registry: Registry): Tool<SearchArguments> {
  let index: ToolIndex | undefined;

  function* answer({ query, limit = DEFAULT_LIMIT }: SearchArguments, caller: Caller): Steps<ToolResult> {
    const { ToolIndex, search } = loadSearch();
    yield;
    index ??= new ToolIndex(registry);
    yield;
    const { tools, total } = yield* search(index, caller, query, limit);
    const results: JsonObject[] = [];
    for (const tool of tools) {
      results.push(resultFor(tool));
      yield;
    }
    return jsonResult({ query, results, count: results.length, total });
  }

  return {
    name: 'bin__search_tools',
    description: 'Finds tools for a task, listed or not, best first, with TypeScript signatures.',
    inputSchema: objectOf(
      {
        query: field('string', 'A few words', { maxLength: 1000 }),
        limit: field('integer', `Default ${DEFAULT_LIMIT}`, { minimum: 0 }),
      },
      ['query'],
    ),
    annotations: { readOnlyHint: true, openWorldHint: false },
    right: 'basic',
    listed: 'minimal',
    handler: (args: SearchArguments, context: CallContext): MaybePromise<ToolResult> =>
      runInSlices(answer(args, context.caller), context),
  };
}

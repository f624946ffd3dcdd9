// The tools that find, describe and call other tools.

import type { JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import type { Registry } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, jsonResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { type Filters, filtered } from './filters.ts';
import { search } from './search.ts';
import { details, namespaces, sourceOf, summary } from './views.ts';

const EXEC = 'bin__exec_tool';
const SEARCH_RESULTS = 20;
const NO_TOOLS = 'No tools found matching the criteria.';
const READS = { right: 'basic', annotations: { readOnlyHint: true, openWorldHint: false } } as const;

const TOOL_PATH: JsonObject = field('string', "The tool's name");
const NAMESPACE: JsonObject = field('string', 'bin, sbin, docs, core, xmcp, user, or user:NAME');
const TEXT_FILTER: JsonObject = field('string', 'Text that the name or description must have');
const LIMIT: JsonObject = field('integer', 'The most to return', { minimum: 0 });

interface ListArguments extends Filters {
  include_schemas?: boolean;
  limit?: number;
  format?: string;
}

export function catalogTools(registry: Registry): Tool[] {
  const visible = ({ caller }: CallContext): Tool[] => registry.visibleTo(caller);
  const explain = (refusal: unknown, name: string, context: CallContext): string => {
    if (!(refusal instanceof CallRejected)) throw refusal;
    return (
      refusal.message +
      (refusal.kind === 'unknown'
        ? didYouMean(
            name,
            visible(context).map((tool) => tool.name),
          )
        : '')
    );
  };

  return [
    {
      name: EXEC,
      description: 'Calls any tool by name, including one that is new or not listed.',
      inputSchema: objectOf({ tool_path: TOOL_PATH, params: field('object', 'Its arguments') }, ['tool_path']),
      right: 'basic',
      listed: 'minimal',
      handler(
        { tool_path, params = {} }: { tool_path: string; params?: JsonObject },
        context: CallContext,
      ): ToolResult | Promise<ToolResult> {
        try {
          const { name, origin } = registry.reach(tool_path, context.caller);
          if (name === EXEC) return errorResult(`${EXEC} cannot call itself. Give it the tool that you want.`);
          const result = registry.call(tool_path, params, context);
          if (origin?.kind !== 'mcp') return result;
          return Promise.resolve(result).then((whole) => ({ ...jsonResult(whole), isError: whole.isError }));
        } catch (error) {
          return errorResult(explain(error, tool_path, context));
        }
      },
    },
    {
      ...READS,
      name: 'bin__search_tools',
      description: 'Finds tools by words in their names and descriptions, best first.',
      inputSchema: objectOf({ query: field('string', 'Words to look for', { maxLength: 1000 }), limit: LIMIT }, [
        'query',
      ]),
      listed: 'minimal',
      handler({ query, limit = SEARCH_RESULTS }: { query: string; limit?: number }, context: CallContext): ToolResult {
        const found = search(visible(context), query);
        const results = found
          .slice(0, limit)
          .map((tool) => ({ mcp_name: tool.name, description: tool.description, source_type: sourceOf(tool) }));
        return jsonResult({ query, results, count: results.length, total: found.length });
      },
    },
    {
      ...READS,
      name: 'bin__inspect_tool',
      description: "Shows a tool's description, its schema and where it comes from.",
      inputSchema: objectOf({ tool_path: TOOL_PATH }, ['tool_path']),
      listed: 'minimal',
      handler({ tool_path }: { tool_path: string }, context: CallContext): ToolResult {
        try {
          return jsonResult(details(registry.reach(tool_path, context.caller), context.caller.rights.has('admin')));
        } catch (error) {
          return textResult(`Tool not found. ${explain(error, tool_path, context)}`);
        }
      },
    },
    {
      ...READS,
      name: 'bin__list_tools',
      description: 'Lists the tools that you may call.',
      inputSchema: objectOf({
        namespace: NAMESPACE,
        server: field('string', 'Only the tools of this MCP server'),
        search: TEXT_FILTER,
        filter: field('string', 'The same as search'),
        include_schemas: { type: 'boolean' },
        limit: LIMIT,
        format: field('string', 'simple gives only the names', { enum: ['detailed', 'simple'] }),
      }),
      handler(args: ListArguments, context: CallContext): ToolResult {
        const found = filtered(visible(context), args);
        const shown = found.slice(0, args.limit);
        if (found.length === 0) return textResult(NO_TOOLS);
        if (args.format === 'simple') return jsonResult(shown.map(({ name }) => name));
        const tools = shown.map((tool) => summary(tool, args.include_schemas ?? false));
        return jsonResult({ tools, count: tools.length, total: found.length });
      },
    },
    {
      ...READS,
      name: 'bin__tcl_tool_list',
      description: 'Lists the names of the tools, one a line.',
      inputSchema: objectOf({ namespace: NAMESPACE, filter: TEXT_FILTER }),
      listed: 'all',
      handler: (args: Filters, context: CallContext): ToolResult =>
        textResult(
          filtered(visible(context), args)
            .map(({ name }) => name)
            .join('\n') || NO_TOOLS,
        ),
    },
    {
      ...READS,
      name: 'bin__list_namespaces',
      description: 'Lists the namespaces, with the number of tools in each.',
      inputSchema: objectOf({}),
      listed: 'all',
      handler: (_: JsonObject, context: CallContext): ToolResult => jsonResult(namespaces(visible(context))),
    },
  ];
}

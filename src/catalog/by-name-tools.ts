// The tools that take another tool's name: one calls it, and one describes it.

import type { JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import { attempt, type MaybePromise } from '../base/waiting.ts';
import { refuseIfHidden } from '../core/authorise.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import { Notices } from '../core/notices.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { Registry } from '../core/registry.ts';
import { errorResult, jsonResult, type ToolResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { details } from './views.ts';

const EXEC = 'bin__exec_tool';
const TOOL_PATH: JsonObject = field('string', "The tool's name");

/** A refusal's message, with the nearest names for one that is unknown. Any other error is thrown on. */
function explain(error: unknown, name: string, registry: Registry, { caller }: CallContext): string {
  if (!(error instanceof CallRejected)) throw error;
  if (error.kind !== 'unknown') return error.message;
  const names = registry.visibleTo(caller).map((tool) => tool.name);
  return error.message + didYouMean(name, names);
}

export function execTool(pipeline: Pipeline): Tool<{ tool_path: string; params?: JsonObject }> {
  return {
    name: EXEC,
    description: 'Calls any tool by name, including one that is new or not listed.',
    inputSchema: objectOf({ tool_path: TOOL_PATH, params: field('object', 'Its arguments') }, ['tool_path']),
    right: 'basic',
    listed: 'minimal',
    handler({ tool_path, params = {} }, context: CallContext): MaybePromise<ToolResult> {
      let isRelayed = false;
      const argumentsFor = ({ name, origin, whyHidden }: Tool): JsonObject => {
        refuseIfHidden({ name, whyHidden });
        if (name === EXEC)
          throw new CallRejected('invalid', `${EXEC} cannot call itself. Give it the tool that you want.`);
        isRelayed = origin?.kind === 'member';
        return params;
      };
      // Another server's result is given whole, as JSON.
      const present = (result: ToolResult): ToolResult =>
        isRelayed ? new Notices().collect(result).addTo({ ...jsonResult(result), isError: result.isError }) : result;
      const refuse = (error: unknown): ToolResult => errorResult(explain(error, tool_path, pipeline.registry, context));
      return attempt(() => pipeline.callTool(tool_path, argumentsFor, context), present, refuse);
    },
  };
}

export function inspectTool(pipeline: Pipeline): Tool<{ tool_path: string }> {
  return {
    name: 'bin__inspect_tool',
    description: "Shows a tool's description, its schemas, its full TypeScript signature and where it comes from.",
    inputSchema: objectOf({ tool_path: TOOL_PATH }, ['tool_path']),
    annotations: { readOnlyHint: true, openWorldHint: false },
    right: 'basic',
    listed: 'minimal',
    handler({ tool_path }, context: CallContext): MaybePromise<ToolResult> {
      const { rights, maySeeSource } = context.caller;
      const present = (tool: Tool): ToolResult => jsonResult(details(tool, rights.has('admin'), maySeeSource));
      const refuse = (error: unknown): ToolResult =>
        textResult(`Tool not found. ${explain(error, tool_path, pipeline.registry, context)}`);
      return attempt(() => pipeline.describeTool(tool_path, context), present, refuse);
    },
  };
}

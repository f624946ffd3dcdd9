// The tools that take another tool's name: one calls it, and one describes it.

import type { JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import { attempt, type MaybePromise } from '../base/waiting.ts';
import { refuseIfHidden } from '../core/authorise.ts';
import type { Call } from '../core/call.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { Registry } from '../core/registry.ts';
import { errorResult, jsonResult, type ToolResult, textResult } from '../core/result.ts';
import { asJson } from '../core/result-as-json.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { details } from './views.ts';

const EXEC = 'bin__exec_tool';
const TOOL_PATH: JsonObject = field('string', 'Its name');

/** A refusal's message, with the nearest names for one that is unknown. Any other error is thrown on. */
function explain(error: unknown, name: string, registry: Registry, { caller }: CallContext): string {
  if (!(error instanceof CallRejected)) throw error;
  if (error.kind !== 'unknown') return error.message;
  const names = registry.visibleTo(caller).map((tool) => tool.name);
  return error.message + didYouMean(name, names);
}

interface ExecArguments {
  tool_path: string;
  params?: JsonObject;
  background?: boolean;
}

/** `keepsBulk` is for tcl-mcp-server's clients, which read an image from the JSON. */
export function execTool(pipeline: Pipeline, keepsBulk: boolean): Tool<ExecArguments> {
  return {
    name: EXEC,
    description: 'Calls any tool, listed or not.',
    inputSchema: objectOf(
      {
        tool_path: TOOL_PATH,
        params: field('object', 'Its arguments'),
        background: field('boolean', 'Gives a run id at once'),
      },
      ['tool_path'],
    ),
    right: 'basic',
    listed: 'minimal',
    delegates: true,
    handler({ tool_path, params = {}, background }, context: CallContext): MaybePromise<ToolResult> {
      const refuse = (error: unknown): ToolResult => errorResult(explain(error, tool_path, pipeline.registry, context));
      if (background) {
        return pipeline
          .runs()
          .then((runs) => runs.background(EXEC, { tool_path, params }, context))
          .catch(refuse);
      }
      const { answersClient } = context as Call;
      let isRelayed = false;
      const argumentsFor = ({ name, origin, whyHidden }: Tool): JsonObject => {
        refuseIfHidden({ name, whyHidden });
        if (name === EXEC)
          throw new CallRejected('invalid', `${EXEC} cannot call itself. Give it the tool that you want.`);
        isRelayed = origin?.kind === 'member';
        return params;
      };
      const present = (result: ToolResult): MaybePromise<ToolResult> => {
        if (!isRelayed) return result;
        // What is kept is the tool's own result, and not the JSON around it.
        return (answersClient && pipeline.preview(result, context)) || asJson(result, answersClient, keepsBulk);
      };
      return attempt(() => pipeline.callTool(tool_path, argumentsFor, context), present, refuse);
    },
  };
}

export function inspectTool(pipeline: Pipeline): Tool<{ tool_path: string }> {
  return {
    name: 'bin__inspect_tool',
    description: "Shows a tool's full schemas and signature.",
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

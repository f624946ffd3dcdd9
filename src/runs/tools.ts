// The tools with which any host follows its runs. Only this file is loaded at the start.
import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';

export interface RunArguments {
  run: string;
  timeout_ms?: number;
}

export interface ListArguments {
  before?: string;
}

export interface RunHandlers {
  wait(args: RunArguments, context: CallContext): Promise<ToolResult>;
  list(args: ListArguments, context: CallContext): Promise<ToolResult>;
  cancel(args: RunArguments, context: CallContext): Promise<ToolResult>;
}

const RUN: JsonObject = { type: 'string' };
const COMMON = {
  right: 'basic',
  listed: 'minimal',
  comesWith: ['bin__js_execute', 'bin__tcl_execute', 'bin__exec_tool'],
} as const;

export function runTools(load: () => Promise<RunHandlers>): Tool[] {
  return [
    {
      ...COMMON,
      name: 'bin__run_wait',
      description: "Awaits a background run's result.",
      inputSchema: objectOf({ run: RUN, timeout_ms: { type: 'integer' } }, ['run']),
      annotations: { readOnlyHint: true },
      handler: async (args: RunArguments, context: CallContext): Promise<ToolResult> =>
        (await load()).wait(args, context),
    },
    {
      ...COMMON,
      name: 'bin__run_list',
      description: 'Lists your runs.',
      inputSchema: objectOf({ before: RUN }),
      annotations: { readOnlyHint: true },
      handler: async (args: ListArguments, context: CallContext): Promise<ToolResult> =>
        (await load()).list(args, context),
    },
    {
      ...COMMON,
      name: 'bin__run_cancel',
      description: 'Stops a run.',
      inputSchema: objectOf({ run: RUN }, ['run']),
      handler: async (args: RunArguments, context: CallContext): Promise<ToolResult> =>
        (await load()).cancel(args, context),
    },
  ];
}

import type { CallContext, Tool, ToolResult } from '../registry/tool.ts';
import { MAX_TIMEOUT_MS, type TclLimits } from './limits.ts';
import { Sandbox } from './sandbox.ts';

interface Arguments {
  script: string;
  timeout_ms?: number;
}

/** As tclsh reads a file: no byte-order mark, and any line end is a newline. */
function asSourced(script: string): string {
  return script.replace(/^\ufeff/, '').replace(/\r\n/g, '\n');
}

export function executeTool(limits: TclLimits): Tool<Arguments> {
  let sandbox: Sandbox | undefined;
  return {
    name: 'bin__tcl_execute',
    title: 'Run Tcl',
    description:
      'Runs a Tcl 8.6 script in a fresh sandbox with no files, processes or network. ' +
      'Returns what it printed, then the value of its last command.',
    inputSchema: {
      type: 'object',
      properties: {
        script: { type: 'string', description: 'The Tcl script' },
        timeout_ms: { type: 'integer', minimum: 1, maximum: MAX_TIMEOUT_MS, description: 'Time limit in milliseconds' },
      },
      required: ['script'],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
    right: 'basic',
    handler({ script, timeout_ms }: Arguments, context: CallContext): ToolResult | Promise<ToolResult> {
      sandbox ??= new Sandbox(limits);
      return sandbox.run({ script: asSourced(script), timeoutMs: timeout_ms ?? limits.timeoutMs }, context);
    },
  };
}

import type { CallContext } from '../../core/context.ts';
import type { ToolResult } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { MAX_TIMEOUT_MS } from '../engine/limits.ts';
import type { RunScript } from '../engine/runner.ts';
import { asSourced } from './source-text.ts';

interface Arguments {
  script: string;
  session?: string;
  end_session?: boolean;
  timeout_ms?: number;
}

const MAX_SESSION_NAME_LENGTH = 128;

export function executeTool(run: RunScript, runtime: 'wasm' | 'tcl'): Tool<Arguments> {
  const where =
    runtime === 'wasm'
      ? 'in a sandbox with no files, processes or network'
      : 'in tclsh, with files, processes and network only for a caller with the admin right';
  return {
    name: 'bin__tcl_execute',
    title: 'Run Tcl',
    description:
      `Runs a Tcl 8.6 script ${where}. Returns what it printed, then the value of its last command. ` +
      'A script can call any tool with [mcp::call NAME {key value}] and read JSON with [json get $text KEY], ' +
      'so it can chain many tools and return only the answer. The tool docs__molt_book is a short guide.',
    inputSchema: objectOf(
      {
        script: field('string', 'The Tcl script'),
        session: field('string', 'Keeps variables and procs for later calls with the same name', {
          minLength: 1,
          maxLength: MAX_SESSION_NAME_LENGTH,
        }),
        end_session: field('boolean', 'Ends the session after this script'),
        timeout_ms: field('integer', 'Time limit in milliseconds', { minimum: 1, maximum: MAX_TIMEOUT_MS }),
      },
      ['script'],
    ),
    right: 'basic',
    listed: 'minimal',
    handler: (
      { script, session, end_session, timeout_ms }: Arguments,
      context: CallContext,
    ): ToolResult | Promise<ToolResult> =>
      run({ script: asSourced(script), session, endSession: end_session, timeoutMs: timeout_ms }, context),
  };
}

import { readFileSync } from 'node:fs';
import type { JsonObject } from '../../base/json.ts';
import { builtFile } from '../../base/product.ts';
import type { CallContext } from '../../core/context.ts';
import { jsonResult, type ToolResult, textOf } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { MAX_DEPTH, type ScriptLimits } from '../engine/limits.ts';
import type { ScriptRunner } from '../on-demand.ts';

type Arguments = { include_examples?: boolean; category_filter?: string };

/** A kind of access that only a privileged tclsh has. */
type Privilege = 'file_io' | 'system' | 'network';

/** What scripts/probe.tcl gives. */
type Probe = { version: string; commands: string[]; features: Record<string, boolean> } & Record<Privilege, boolean>;

const PRIVILEGES: Record<Privilege, { commands: string[]; limitation: string; example: string }> = {
  file_io: { commands: ['cd', 'glob', 'open', 'pwd', 'source'], limitation: 'No files', example: 'glob -nocomplain *' },
  system: { commands: ['exec', 'load', 'unload'], limitation: 'No processes or environment', example: 'exec uname -s' },
  network: { commands: ['socket'], limitation: 'No network', example: 'close [socket localhost 8080]' },
};
const ALTERNATIVES: string[] = [
  'Call a tool that has the access, with mcp::call',
  'The admin right gets the full tclsh on a server with --runtime tcl --privileged',
];
const SAFE_EXAMPLES: string[] = ['expr {2 + 2}', 'mcp::call echo {text hello}', 'json get {{"a": [1, 2]}} a end'];

function describe(probe: Probe, runtime: string, limits: ScriptLimits, args: Arguments): JsonObject {
  const category = args.category_filter ?? 'all';
  const privileges = Object.keys(PRIVILEGES) as Privilege[];
  const lacking = privileges.filter((privilege) => !probe[privilege]);
  const privilegedCommands = privileges.flatMap((privilege) => PRIVILEGES[privilege].commands);
  const categories: Record<string, string[]> = {
    safe: probe.commands.filter((name) => name !== 'exit' && !privilegedCommands.includes(name)),
    ...Object.fromEntries(
      privileges.map((privilege) => [privilege, probe[privilege] ? PRIVILEGES[privilege].commands : []]),
    ),
  };
  const chosen = Object.entries(categories).filter(([name]) => category === 'all' || name === category);
  const examples = privileges.flatMap((privilege) => (probe[privilege] ? PRIVILEGES[privilege].example : []));
  const memoryMb = limits.memoryBytes / 2 ** 20;
  const outputKb = limits.outputBytes / 2 ** 10;
  return {
    runtime_name: runtime === 'wasm' ? 'Tcl (WebAssembly)' : 'Tcl (tclsh)',
    runtime_version: probe.version,
    is_safe: lacking.length === privileges.length,
    file_io_available: probe.file_io,
    features: Object.keys(probe.features).filter((name) => probe.features[name]),
    available_commands: chosen.flatMap(([, names]) => names).sort(),
    command_categories: Object.fromEntries(chosen),
    privileged_commands: privilegedCommands,
    limitations: [
      ...lacking.map((privilege) => PRIVILEGES[privilege].limitation),
      `${limits.timeoutMs} ms by default, ${memoryMb} MB of memory, ${outputKb} KB of output`,
      `${limits.calls} tool calls, nested ${MAX_DEPTH} deep`,
    ],
    alternatives: lacking.length > 0 ? ALTERNATIVES : [],
    examples: args.include_examples === false ? undefined : [...SAFE_EXAMPLES, ...examples],
  };
}

export function runtimeInfoTool(runner: ScriptRunner, runtime: string, limits: ScriptLimits): Tool {
  return {
    name: 'tcl_runtime_info',
    description: 'Reports the commands, features and limits of the Tcl that runs your scripts.',
    inputSchema: objectOf({
      include_examples: { type: 'boolean' },
      category_filter: field('string', 'Only these commands', { enum: ['all', 'safe', ...Object.keys(PRIVILEGES)] }),
    }),
    annotations: { readOnlyHint: true, openWorldHint: false },
    right: 'basic',
    async handler(args: Arguments, context: CallContext): Promise<ToolResult> {
      const script = readFileSync(builtFile('tcl/probe.tcl'), 'utf8');
      const result = await runner.run({ language: 'tcl', script }, context);
      return result.isError ? result : jsonResult(describe(JSON.parse(textOf(result)), runtime, limits, args));
    },
  };
}

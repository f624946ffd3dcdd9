import { VERSION } from '../base/product.ts';
import { catalogTools } from '../catalog/tools.ts';
import type { Settings } from '../config/options.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ResourceProvider } from '../core/resources.ts';
import { type ToolResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { refusingUnknownArguments } from '../core/unknown-arguments.ts';
import { fileTools } from '../files/tools.ts';
import { gatewayTools } from '../gateway/admin/tools.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { ServerOptions } from '../protocol/methods.ts';
import type { Schedules } from '../runs/schedules/schedules.ts';
import { scheduleTools } from '../runs/schedules/tools.ts';
import type { RunService } from '../runs/service.ts';
import { runTools } from '../runs/tools.ts';
import type { Scripting, ScriptingSettings } from '../scripting/scripting.ts';
import { shellTools, type UseShell } from '../shell/tools.ts';

/** What the built-in tools are made from. */
export interface ToolMakings {
  settings: Settings;
  pipeline: Pipeline;
  scripting: Scripting;
  gateway: Gateway;
  openRuns(): Promise<RunService>;
  openSchedules(): Promise<Schedules>;
  useShell: UseShell;
  useFiles: Parameters<typeof fileTools>[0];
}

/** What kind of server an app is: what it is called, which tools it has, and what it wraps around them. */
export interface Profile extends ServerOptions {
  /** Adds tools to the app's registry. Returns the app's resources and prompts, if it has any. */
  install(makings: ToolMakings): ResourceProvider | undefined;
  wrapScripts?: ScriptingSettings['wrapScripts'];
}

const echoTool: Tool<{ text: string }> = {
  name: 'echo',
  title: 'Echo',
  description: 'Returns the text it is given.',
  inputSchema: objectOf({ text: field('string', 'The text to return') }, ['text']),
  annotations: { readOnlyHint: true, openWorldHint: false },
  right: 'basic',
  handler: ({ text }: { text: string }): ToolResult => textResult(text),
};

/** Adds the standard tools. A drop-in for tcl-mcp-server ignores an argument that a tool does not have, as that does. */
export function installTools(
  { settings, pipeline, scripting, gateway, useShell, useFiles, openRuns, openSchedules }: ToolMakings,
  isDropIn: boolean = false,
): ResourceProvider {
  const { registry } = pipeline;
  registry.addSource(scripting.userTools);
  registry.addSource(gateway);
  const builtIn: Tool[] = [
    echoTool,
    ...scripting.tools,
    ...catalogTools(pipeline, isDropIn),
    ...runTools(async () => (await openRuns()).handlers),
    ...scheduleTools(openSchedules),
    ...gatewayTools(gateway, pipeline),
    ...shellTools(useShell, settings),
    ...fileTools(useFiles),
  ];
  registry.add(isDropIn ? builtIn : builtIn.map(refusingUnknownArguments));
  pipeline.resources = gateway.resources;
  return gateway.resources;
}

export const STANDARD_PROFILE: Profile = {
  serverInfo: { name: 'pinion', version: VERSION },
  install: installTools,
};

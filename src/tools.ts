import { echoTool } from './registry/echo-tool.ts';
import type { Tool } from './registry/tool.ts';
import { executeTool } from './tcl/execute-tool.ts';
import type { TclLimits } from './tcl/limits.ts';

/** The tools that every server has. The build compiles their schemas. */
export function builtInTools(limits: TclLimits): Tool[] {
  return [echoTool, executeTool(limits)];
}

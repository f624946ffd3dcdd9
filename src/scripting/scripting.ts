import { UserError } from '../base/user-error.ts';
import type { Registry } from '../core/registry.ts';
import type { Tool } from '../core/tool.ts';
import type { Runtime } from './engine/job.ts';
import { type Census, Runner, type RunnerSettings } from './engine/runner.ts';
import { savedToolTools } from './saved/tools.ts';
import { UserTools } from './saved/user-tools.ts';
import { executeTool } from './tcl/execute-tool.ts';
import { guideTool } from './tcl/guide-tool.ts';
import { findTclsh, NO_TCLSH } from './tcl/native/locate.ts';
import { NativeRuntime } from './tcl/native/native-runtime.ts';
import { runtimeInfoTool } from './tcl/runtime-info-tool.ts';
import { Sandbox } from './tcl/wasm/sandbox.ts';

export interface TclSettings extends RunnerSettings {
  runtime: 'wasm' | 'tcl';
  dataDir: string;
}

export interface Tcl {
  userTools: UserTools;
  census(): Census;
}

function runtimeStarter({ runtime, limits }: TclSettings): () => Runtime {
  if (runtime === 'wasm') return (): Runtime => new Sandbox(limits);
  const tclsh = findTclsh();
  if (tclsh === undefined) throw new UserError(NO_TCLSH);
  return (): Runtime => new NativeRuntime(tclsh, limits);
}

/** Puts everything Tcl into a registry. Nothing is loaded or read until a tool is used. */
export function addTcl(registry: Registry, settings: TclSettings): Tcl {
  const { runtime, limits, dataDir } = settings;
  const runner = new Runner(registry, settings, runtimeStarter(settings));
  const userTools = new UserTools(registry, runner, dataDir);
  const tools: Tool[] = [executeTool(runner, runtime), runtimeInfoTool(runner, runtime, limits), guideTool];
  registry.load([...tools, ...savedToolTools(registry, runner, userTools)]);
  registry.addSource(userTools);
  return { userTools, census: (): Census => runner.census() };
}

import type { Registry } from '../registry/registry.ts';
import type { Tool } from '../registry/tool.ts';
import { UserError } from '../user-error.ts';
import { executeTool } from './execute-tool.ts';
import { guideTool } from './guide-tool.ts';
import type { Runtime } from './job.ts';
import { findTclsh, NO_TCLSH } from './native/locate.ts';
import { NativeRuntime } from './native/native-runtime.ts';
import { type Census, Runner, type RunnerSettings } from './runner.ts';
import { runtimeInfoTool } from './runtime-info-tool.ts';
import { savedToolTools } from './saved/tools.ts';
import { UserTools } from './saved/user-tools.ts';
import { Sandbox } from './wasm/sandbox.ts';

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

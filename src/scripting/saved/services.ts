// What the tools that save and discover tools work with.
import type { Pipeline } from '../../core/pipeline.ts';
import type { RunScript } from '../engine/runner.ts';
import type { ScriptRunner } from '../on-demand.ts';
import type { UserTools } from './user-tools.ts';

export const ADD_TOOL = 'sbin__tcl_tool_add';
export const RESTORE_TOOL = 'sbin__tcl_tool_restore';

export interface ToolFile {
  text: string;
  /** Set if the file must not run with the admin right. It says why, and what to do about it. */
  whyNotAdmin: string | undefined;
}

export type ReadToolFile = (path: string, maxBytes: number) => ToolFile;

export interface SavedToolServices {
  pipeline: Pipeline;
  runner: ScriptRunner;
  userTools: UserTools;
  /** Runs a caller's script or tool. */
  run: RunScript;
  toolFileReader(): Promise<ReadToolFile>;
}

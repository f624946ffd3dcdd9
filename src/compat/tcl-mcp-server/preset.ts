import type { App } from '../../app/app.ts';
import { installTools, STANDARD_PROFILE, type ToolMakings } from '../../app/profile.ts';
import { log } from '../../base/log.ts';
import { attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Given, SettingName } from '../../config/options.ts';
import { type Flags, given } from '../../config/settings.ts';
import type { CallArguments } from '../../core/call.ts';
import type { CallContext } from '../../core/context.ts';
import { CallRejected } from '../../core/errors.ts';
import { plainName } from '../../core/names.ts';
import type { ResourceProvider } from '../../core/resources.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import { CODE, RpcError } from '../../protocol/jsonrpc.ts';
import type { RpcRequest } from '../../protocol/request.ts';
import { ASSUMED } from '../../protocol/revisions.ts';
import type { ToolCaller } from '../../protocol/tool-call.ts';
import type { RunScript, ScriptRequest } from '../../scripting/engine/runner.ts';
import { findTclsh, NO_TCLSH } from '../../scripting/tcl/native/locate.ts';
import type { Preset } from '../preset.ts';
import { copyStderrIfAsked } from './debug-stderr.ts';
import { importOnce } from './import.ts';

/** The original lists every tool, under its whole name. */
const DEFAULTS: Partial<Record<SettingName, string>> = { listTools: 'all', maxNameLength: '128' };

/** The settings that a wrapper's name implies. Only a flag beats them. */
export type ImpliedSettings = Partial<Record<SettingName, string>>;

const SHARED_SESSION = 'default';

/**
 * The original has one interpreter for all calls, so those that name no session share one that never expires. A tool
 * with grants stays out of it, since its caller could redefine any command there.
 */
function shareOneSession(run: RunScript): RunScript {
  return (request: ScriptRequest, context: CallContext): MaybePromise<ToolResult> => {
    if (request.language !== 'tcl') return run(request, context);
    const runsAlone = context.nesting !== undefined || context.caller.grant !== undefined;
    const session = request.session ?? (runsAlone ? undefined : SHARED_SESSION);
    return run(session === SHARED_SESSION ? { ...request, session, sessionIdleMs: Infinity } : request, context);
  };
}

function throwIfFailed(result: ToolResult): ToolResult {
  if (result.isError) throw new RpcError(CODE.internal, 200, textOf(result));
  return result;
}

function throwAsInternalError(error: unknown): never {
  const isFailure = error instanceof CallRejected && error.kind !== 'forbidden';
  throw isFailure ? new RpcError(CODE.internal, 200, error.message) : error;
}

/** To clients of the revisions that the original spoke, a failed call is JSON-RPC error -32603. */
function failWithErrors(callTool: ToolCaller): ToolCaller {
  return (name: string, args: CallArguments, request: RpcRequest): MaybePromise<ToolResult> =>
    request.revision > ASSUMED
      ? callTool(name, args, request)
      : attempt(() => callTool(name, args, request), throwIfFailed, throwAsInternalError);
}

/** The original warned of a runtime that it lacked, and went on. */
function runtimeFromVariable(): Given | undefined {
  const name = process.env.TCL_MCP_RUNTIME?.trim().toLowerCase();
  if (!name) return undefined;
  if (name === 'molt' || name === 'wasm' || (name === 'tcl' && findTclsh())) return given(name, 'TCL_MCP_RUNTIME');
  log('warning', `TCL_MCP_RUNTIME is ignored. ${name === 'tcl' ? NO_TCLSH : 'It must be molt or tcl.'}`);
  return undefined;
}

function impliedFlags(command: string, [tool = '']: string[]): Flags {
  if (command === 'list') return { json: true };
  // The original's own manual runs these without --privileged.
  const namesAdminTool = (command === 'run' || command === 'info') && plainName(tool).startsWith('sbin__');
  return namesAdminTool ? { privileged: true } : {};
}

export function tclMcpServerPreset(implied: ImpliedSettings): Preset {
  return {
    profile: {
      ...STANDARD_PROFILE,
      serverInfo: { name: 'tcl-mcp-server', version: '1.0.0' },
      install: (makings: ToolMakings): ResourceProvider => installTools(makings, true),
      wrapScripts: shareOneSession,
      wrapToolCalls: failWithErrors,
    },
    sources: {
      belowFlags: (name: SettingName): Given | undefined => given(implied[name], "The command's name"),
      belowVariables: (name: SettingName): Given | undefined =>
        name === 'runtime' ? runtimeFromVariable() : undefined,
      belowFile: (name: SettingName): Given | undefined => given(DEFAULTS[name], 'The default'),
    },
    impliedFlags,
    runsLoosely: true,
    prepare(app: App): Promise<void> {
      copyStderrIfAsked(app.gateway);
      return importOnce(app);
    },
  };
}

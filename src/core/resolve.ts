// The pipeline's first step for a tool: from a name as the caller wrote it to the one tool that it means.

import { because } from '../base/reasons.ts';
import { messageOf } from '../base/shortage.ts';
import type { Caller } from './caller.ts';
import { CallFailed, CallRejected } from './errors.ts';
import { MAX_NAME_LENGTH, plainName } from './names.ts';
import type { Registry } from './registry.ts';
import { asShownTo, type Tool } from './tool.ts';
import type { PendingTool, Purpose } from './tool-source.ts';

/** A path has more characters than the name that it stands for. */
const MAX_WRITTEN_LENGTH: number = 2 * MAX_NAME_LENGTH;

/** Reads from disk only as much as it takes to find the name. */
function readTool(registry: Registry, name: string): Tool | undefined {
  for (const source of registry.sources) source.peek?.(name);
  if (registry.find(name) === undefined) registry.refresh();
  return registry.find(name);
}

/** Some callers know only the name that a tool has where it comes from. Tools that the caller may not call count for nothing. */
export function locateByLocalName(registry: Registry, name: string, caller: Caller): Tool | undefined {
  const named = registry.sources.flatMap((source) => source.byLocalName?.(name) ?? []);
  const tools = named.filter((tool) => caller.mayCall(tool));
  if (tools.length <= 1) return tools[0];
  const choices = tools.map((tool) => tool.name).join(' or ');
  const fix = 'Call it by that name, or use a token whose --tools allow only one of them.';
  throw new CallRejected('unknown', `${name} is ambiguous: it could be ${choices}. ${fix}`);
}

/** The tool with this name or path. Failing that, a tool that a source may yet turn out to have. */
export function locateTool(
  registry: Registry,
  written: string,
  caller: Caller,
  purpose: Purpose,
): Tool | PendingTool | undefined {
  const known = registry.find(written);
  if (known !== undefined) return asShownTo(known, caller);
  if (written.length > MAX_WRITTEN_LENGTH) return undefined;
  const name = plainName(written);
  const tool = readTool(registry, name);
  if (tool) return asShownTo(tool, caller);
  const pending = registry.sources.map((source) => source.pending?.(name, purpose)).find(Boolean);
  return pending && (pending.isClaimed || caller.mayCall(pending))
    ? pending
    : locateByLocalName(registry, written, caller);
}

/** Why no tool was found. */
export function unknownTool(registry: Registry, written: string, caller: Caller): Error {
  const shortage = registry.sources.find((source) => source.shortage)?.shortage;
  if (shortage) return new CallFailed(`The stored tools cannot be read. ${messageOf(shortage)}`);
  const shown = written.slice(0, MAX_NAME_LENGTH);
  const reason = registry.sources.map((source) => source.whyMissing(plainName(shown), caller)).find(Boolean);
  const advice = reason ?? 'bin__search_tools finds the tools there are.';
  const refusal = new CallRejected('unknown', `Unknown tool: ${shown}. ${advice}`);
  const isWithheld = reason !== undefined && registry.sources.some((source) => source.withholds?.(plainName(shown)));
  return isWithheld ? because('withheld', refusal) : refusal;
}

// The tool that a command's first word names. That word may be only the last part of a name.
import { existsSync } from 'node:fs';
import type { App } from '../../app/app.ts';
import { log } from '../../base/log.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import type { Preset } from '../../compat/preset.ts';
import { Caller } from '../../core/caller.ts';
import { CallRejected, McpError } from '../../core/errors.ts';
import { withoutVersion } from '../../core/names.ts';
import { locateTool } from '../../core/resolve.ts';
import { RIGHTS } from '../../core/rights.ts';
import type { Tool } from '../../core/tool.ts';
import { type Invocation, withApp } from '../command.ts';

/** With every right, so that a tool whose right is off is found, and the refusal can name its flag. */
export function allTools({ registry, localCaller }: App): Tool[] {
  return registry.visibleTo(new Caller(localCaller.account, RIGHTS));
}

export const allToolNames = (app: App): string[] => allTools(app).map(({ name }) => name);

/** The names that end with the typed part. A built-in tool keeps its short name, whatever is added later. */
function namesEndingIn(typed: string, tools: Tool[], { runsLoosely }: Preset): string[] {
  const found = tools.filter(({ name }) => withoutVersion(name).endsWith(`__${typed}`));
  const builtIn = found.filter(({ origin }) => origin === undefined);
  const chosen = runsLoosely ? found.slice(0, 1) : builtIn.length > 0 ? builtIn : found;
  return [...new Set(chosen.map(({ name }) => withoutVersion(name)))];
}

/** Throws if the last part of a name could mean several tools. */
export function findName(app: App, typed: string, preset: Preset): string | undefined {
  const found = locateTool(app.registry, typed, app.localCaller, 'describe');
  if (found && 'handler' in found) return typed;
  if (typed.includes('__')) return undefined;
  const callable = namesEndingIn(typed, app.registry.visibleTo(app.localCaller), preset);
  const names = callable.length > 0 ? callable : namesEndingIn(typed, allTools(app), preset);
  if (names.length <= 1) return names[0];
  throw new UserError(
    `${names.length} tools are called ${typed}. Give the whole name, such as ${names[0]} or ${names[1]}.`,
  );
}

function asUserError(error: unknown, app: App, typed: string): unknown {
  if (!(error instanceof CallRejected || error instanceof McpError)) return error;
  if (error instanceof McpError || error.kind !== 'unknown') return new UserError(error.message);
  if (existsSync(typed) && /[./]/.test(typed))
    return new UserError(`${typed} is no tool. A script's name must end in .js, .ts or .tcl.`);
  const message = error.message.replace('bin__search_tools finds', 'The list command shows');
  return new UserError(message + didYouMean(typed, allToolNames(app)));
}

export function withNamedTool(
  invocation: Invocation,
  use: (app: App, name: string) => Promise<number>,
): Promise<number> {
  const typed = invocation.words[0] as string;
  return withApp(invocation, async (app) => {
    const late = findName(app, typed, invocation.preset) === undefined && (await app.gateway.learnCatalogs());
    try {
      return await use(app, findName(app, typed, invocation.preset) ?? typed);
    } catch (error) {
      if (late && error instanceof CallRejected && error.kind === 'unknown') log('warning', `${late} Try again.`);
      throw asUserError(error, app, typed);
    }
  });
}

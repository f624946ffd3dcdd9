import type { App } from '../../app/app.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { CallRejected } from '../../core/errors.ts';
import { plainName } from '../../core/names.ts';
import { RIGHTS } from '../../core/rights.ts';
import type { Tool } from '../../core/tool.ts';
import { type Invocation, openServer } from '../command.ts';

/** A name without `__` is the first tool whose name ends in it. */
function fullName({ registry, owner }: App, typed: string): string {
  if (registry.find(typed) || typed.includes('__')) return typed;
  const everyone = { id: owner.id, rights: new Set(RIGHTS) };
  const names = [owner, everyone].flatMap((caller) => registry.visibleTo(caller).map(({ name }) => name));
  return (
    names.map((name) => name.replace(/^(user(__.+){3})__v.+$/, '$1')).find((name) => name.endsWith(`__${typed}`)) ??
    typed
  );
}

/** The tool that a command's first word names, and the server that has it. */
export async function namedTool(invocation: Invocation): Promise<{ server: App; tool: Tool; name: string }> {
  const typed = invocation.words[0] as string;
  // tcl-mcp-server's own manual runs these without --privileged.
  const promoted = invocation.preset.replaces === 'tcl-mcp-server' && plainName(typed).startsWith('sbin__');
  const server = await openServer(
    promoted ? { ...invocation, settings: { ...invocation.settings, privileged: true } } : invocation,
  );
  if (!server.registry.find(fullName(server, typed))) await server.gateway.learnCatalogs();
  try {
    const name = fullName(server, typed);
    return { server, name, tool: server.registry.reach(name, server.owner) };
  } catch (error) {
    if (!(error instanceof CallRejected)) throw error;
    if (error.kind !== 'unknown') throw new UserError(error.message);
    const names = server.registry.visibleTo({ id: '', rights: new Set(RIGHTS) }).map(({ name }) => name);
    throw new UserError(
      error.message.replace('bin__search_tools finds', 'The list command shows') + didYouMean(typed, names),
    );
  }
}

// A token that may call a server's tools may also see that server, and use its resources and prompts.
import type { Caller } from '../core/caller.ts';
import type { ToolPatterns } from '../core/tool-patterns.ts';
import { possibleNames, prefixesOf, serverPrefix } from './catalog/names.ts';
import type { Server } from './server.ts';
import type { ServerConfig } from './settings/format.ts';

function deniesServer(patterns: ToolPatterns, config: ServerConfig): boolean {
  return patterns.deniesAny(prefixesOf(config).map((prefix) => `${prefix}*`));
}

/** `name` is the prompt's name here, and `own` is what its server calls it. */
export function deniesPrompt(patterns: ToolPatterns, { config }: Server, name: string, own: string): boolean {
  return patterns.deniesAny([name, ...possibleNames(config, own)]);
}

export function permitsServer(patterns: ToolPatterns, { tools, config }: Server): boolean {
  if (tools.size > 0) return [...tools.values()].some((tool) => patterns.permits(tool));
  return !deniesServer(patterns, config) && prefixesOf(config).some((prefix) => patterns.mentions(prefix));
}

export function mayReach(caller: Caller, server: Server): boolean {
  const isPermittedBy = (patterns: ToolPatterns): boolean => permitsServer(patterns, server);
  return caller.mayCall({ name: server.config.id, right: 'gateway', isPermittedBy });
}

/** Until a server has run, a pattern for only some names may fit none of its tools, and so does not show it. */
export function maySee(caller: Caller, server: Server): boolean {
  const allowsAll = (prefix: string): boolean => caller.tools?.allowsAllWith(prefix) ?? true;
  return mayReach(caller, server) && (server.catalog !== undefined || prefixesOf(server.config).some(allowsAll));
}

/** Whether the caller could start a server that has never run, by calling a name that it may have. */
export function mayStart(caller: Caller, { config }: Server): boolean {
  const usual = serverPrefix(config.id);
  const isPermittedBy = (patterns: ToolPatterns): boolean =>
    !deniesServer(patterns, config) && (patterns.couldAllow(usual) || patterns.couldAllow(config.prefix ?? usual));
  return caller.mayCall({ name: config.id, right: 'gateway', isPermittedBy });
}

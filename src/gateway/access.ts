// A token that may call a server's tools may also see that server, and use its resources and prompts.
import type { Caller } from '../core/caller.ts';
import { serverPrefix } from '../core/names.ts';
import type { ToolPatterns } from '../core/tool-patterns.ts';
import type { Child } from './child.ts';
import { prefixesOf } from './names.ts';

export function permitsServer(patterns: ToolPatterns, { tools, config }: Child): boolean {
  if (tools.size > 0) return [...tools.values()].some((tool) => patterns.permits(tool));
  const prefixes = prefixesOf(config);
  const isDenied = prefixes.some((prefix) => patterns.denies(`${prefix}*`));
  return !isDenied && prefixes.some((prefix) => patterns.mentions(prefix));
}

export function mayReach(caller: Caller, child: Child): boolean {
  const isPermittedBy = (patterns: ToolPatterns): boolean => permitsServer(patterns, child);
  return caller.mayCall({ name: child.config.id, right: 'gateway', isPermittedBy });
}

/** Whether the caller could start a server that has never run, by calling a name that it may have. */
export function mayStart(caller: Caller, { config }: Child): boolean {
  const usual = serverPrefix(config.id);
  const isPermittedBy = (patterns: ToolPatterns): boolean =>
    !patterns.denies(`${usual}*`) && (patterns.couldAllow(usual) || patterns.couldAllow(config.prefix ?? usual));
  return caller.mayCall({ name: config.id, right: 'gateway', isPermittedBy });
}

import type { Caller } from '../../core/caller.ts';
import { instructionsFor } from '../accounts/personal.ts';
import { MAX_LISTED } from '../openapi/tool.ts';
import type { Server } from '../server.ts';
import { serverPrefix } from './names.ts';

function unlistedNotice({ config, tools }: Server): string | undefined {
  if (tools.size <= MAX_LISTED) return undefined;
  const what = `${config.name}${config.description ? ` (${config.description})` : ''}`;
  return `${what} is a REST API with ${tools.size} tools, which are not listed. Find them with bin__search_tools.`;
}

/** A server's instructions, under a heading that tells how the names in them appear here. */
export function instructionsOf(server: Server, caller: Caller): string | undefined {
  const { config } = server;
  const text = config.openapi ? unlistedNotice(server) : instructionsFor(server, caller);
  if (typeof text !== 'string' || text.trim() === '') return undefined;
  const prefix = config.prefix ?? serverPrefix(config.id);
  const naming = prefix === '' ? '' : `, whose tools begin with ${prefix}`;
  return `From the server ${config.id}${naming}:\n\n${text}`;
}

import type { Caller } from '../../core/caller.ts';
import { instructionsFor } from '../accounts/personal.ts';
import type { Server } from '../server.ts';
import { serverPrefix } from './names.ts';

const MAX_LENGTH = 32 * 1024;

/** A server's instructions, under a heading that tells how the names in them appear here. */
export function instructionsOf(server: Server, caller: Caller): string | undefined {
  const { config } = server;
  const text = instructionsFor(server, caller);
  if (typeof text !== 'string' || text.trim() === '') return undefined;
  const prefix = config.prefix ?? serverPrefix(config.id);
  const naming = prefix === '' ? '' : `, whose tools begin with ${prefix}`;
  const shown = text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}\n[The rest is left out.]` : text;
  return `From the server ${config.id}${naming}:\n\n${shown}`;
}

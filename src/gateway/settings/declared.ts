// Reads the servers in `mcpServers`, of the config file or the library's options.
import { log } from '../../base/log.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { OWN_DIALECT } from '../admin/hosts/dialects.ts';
import { convertEntry } from '../admin/hosts/entry.ts';
import type { DeclaredServer } from '../gateway.ts';
import { validateServer } from './validate.ts';

/** Whether a host asks before a call. An entry that was pasted from one may have these, and is as safe without. */
const HOST_ONLY_KEYS = ['autoApprove', 'alwaysAllow', 'trust'];

/** A member of `mcpServers`, as it was written. */
interface Written {
  id: string;
  entry: unknown;
  source: string;
  folder: string;
}

function readOne({ id, entry, source, folder }: Written): DeclaredServer {
  const subject = `${source}: the server ${JSON.stringify(id)}`;
  try {
    const { settings, notes, unread, known } = convertEntry(id, entry, { dialect: OWN_DIALECT, workspace: folder });
    const unknown = unread.find((key) => !HOST_ONLY_KEYS.includes(key));
    if (unknown !== undefined) {
      const kind = settings.command === undefined ? 'url' : 'command';
      const fix = didYouMean(unknown, known) || ' Remove it.';
      throw new Error(`a server with a ${kind} has no key ${JSON.stringify(unknown)}.${fix}`);
    }
    const config = validateServer({ ...settings, id });
    if (unread.length > 0) notes.push(`has keys that are not honoured: ${unread.join(', ')}.`);
    for (const note of notes) log('warning', `${subject} ${note}`);
    return { config, source };
  } catch (error) {
    throw new UserError(`${subject} is not valid: ${(error as Error).message.replace(/(?<![.?])$/, '.')}`);
  }
}

/** Throws for the first server that is not valid. */
export function readDeclared(written: Written[]): DeclaredServer[] {
  return written.map(readOne);
}

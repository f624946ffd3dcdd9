// Who may see a run.
import type { Caller } from '../core/caller.ts';
import { isWithin, type RunCredentials, type StoredCredential } from './credentials.ts';

/** An admin's token whose --tools leave out the runs' tools is kept for something else. */
export const seesAll = ({ rights, tools }: Caller): boolean =>
  rights.has('admin') && (tools?.permits({ name: 'bin__run_list', right: 'basic' }) ?? true);

/** One id can have several sets of rights, as a JWT's subject has. What the greater has read is not for the lesser. */
export async function isOwn(stored: StoredCredential, caller: Caller, credentials: RunCredentials): Promise<boolean> {
  if (stored.id !== caller.id || stored.origin !== caller.owner.origin) return false;
  const now = await credentials.callerFor(stored);
  return isWithin(typeof now === 'string' ? stored : now.authority, caller.authority);
}

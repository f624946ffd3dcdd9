// What a journal makes of the tool that a call has come to.
import type { JsonObject } from '../../base/json.ts';
import type { Target } from '../call.ts';
import { withoutVersion } from '../names.ts';
import type { Effect } from './entries.ts';

export function effectOf({ delegates, origin, annotations }: Target, args: JsonObject): Effect {
  // A call that starts a run has done its work once that is stored.
  if (origin?.kind === 'script' || (delegates && args.background !== true)) return 'delegates';
  if (annotations?.readOnlyHint) return 'reads';
  return annotations?.idempotentHint ? 'idempotent' : 'writes';
}

/** The key of the outermost program's handler that has set off the call or script with this key, if any has. */
export function handlerAbove(key: string): string | undefined {
  const end = key.indexOf('/h');
  return end === -1 ? undefined : key.slice(0, end);
}

export const isChange = (effect: Effect | undefined): boolean => effect === 'writes' || effect === 'idempotent';

/** A server's prefix may change between attempts, and so may a saved tool's version. Unset if the name would not. */
export function lastingNameOf({ name, origin }: Target): string | undefined {
  const lasting = origin?.kind === 'member' ? origin.stableName : origin && withoutVersion(name);
  return lasting === name ? undefined : lasting;
}

/** The shell session in which a call leaves its directory and variables, if any. */
export function shellOf(tool: string, args: JsonObject | undefined): string | undefined {
  if (tool !== 'shell_run' && tool !== 'shell_input') return undefined;
  return (args?.session as string | undefined) ?? 'default';
}

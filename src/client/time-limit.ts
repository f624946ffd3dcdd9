import type { CallContext } from '../core/context.ts';

/** No host waits longer for a call. */
export const CALL_LIMIT_MS = 600_000;
/** For Pinion's own requests, such as for a list, and for the silence of a start. */
export const OWN_LIMIT_MS = 30_000;

/** How long a server may be quiet about a request. Gives 0, for no limit, where a script's own limit ends the call. */
export function timeLimitMs(setting: number | undefined, context?: CallContext): number {
  if (setting !== undefined || context === undefined) return setting ?? OWN_LIMIT_MS;
  return context.clock ? 0 : CALL_LIMIT_MS;
}

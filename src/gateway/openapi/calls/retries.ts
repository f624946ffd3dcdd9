import { type Backoff, backoffMs } from '../../../base/backoff.ts';
import { HttpFailure } from '../../../client/link.ts';
import type { RemoteResponse } from '../../../client/links/http/response.ts';

const RETRY: Backoff = { firstMs: 250, mostMs: 10_000 };
/** An API that asks for a longer wait gets no retry, and the caller gets its answer. */
const MAX_WAIT_MS = 60_000;
const PASSING: readonly number[] = [408, 429, 502, 503, 504];

/** How long to wait before a request with a safe method is sent again. Gives `Infinity` if it should not be. */
export function retryDelayMs(outcome: RemoteResponse | Error, failures: number): number {
  const usualMs = backoffMs(RETRY, failures);
  if (outcome instanceof Error) return outcome instanceof HttpFailure && outcome.mayHaveRun ? usualMs : Infinity;
  const asked = outcome.header('retry-after') ?? '';
  // GitHub says 403 for a limit on the rate.
  if (!PASSING.includes(outcome.status) && !(outcome.status === 403 && asked)) return Infinity;
  const askedMs = /^\d+(\.\d+)?$/.test(asked) ? 1000 * Number(asked) : Date.parse(asked) - Date.now();
  if (Number.isNaN(askedMs)) return usualMs;
  return askedMs > MAX_WAIT_MS ? Infinity : Math.max(askedMs, 0);
}

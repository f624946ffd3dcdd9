import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { act, Refusal } from '../../client/http.ts';

/** A reading rests this many times as long as it took, so that a page takes little of a server with much to read. */
const REST_RATIO = 10;
const MAX_REST_MS = 15_000;
const RETRY_MS = 3000;
const PATIENCE_MS = 30_000;

export interface Reading<Value> {
  /** Stays while other parameters are asked for, so that the page keeps its shape and its focus. */
  value?: Value;
  problem?: string;
}

interface Timing {
  /** Without it, the server is asked once. */
  everyMs?: number;
  /** The server is asked again whenever this differs. */
  stamp?: unknown;
  /** For parameters that are being typed. */
  delayMs?: number;
}

/** What one of the server's actions gives. A hidden tab asks nothing. */
export function useReading<Value>(
  action: string,
  parameters: Record<string, string>,
  timing: Timing = {},
): Reading<Value> {
  const { everyMs, stamp, delayMs = 0 } = timing;
  const [reading, setReading] = useState<Reading<Value>>({});
  useEffect(() => {
    const left = new AbortController();
    const read = async (): Promise<void> => {
      if (document.hidden)
        return document.addEventListener('visibilitychange', read, { once: true, signal: left.signal });
      const began = performance.now();
      let restMs = everyMs;
      try {
        const result = await act(action, parameters, AbortSignal.any([left.signal, AbortSignal.timeout(PATIENCE_MS)]));
        if (left.signal.aborted) return;
        setReading({ value: result.structuredContent as Value });
      } catch (error) {
        if (left.signal.aborted) return;
        const mayPass = !(error instanceof Refusal) || error.status === 429 || error.status >= 500;
        const problem =
          error instanceof Refusal
            ? error.message.replace(/ See bin__\w+\.$/, '')
            : 'Pinion did not answer. Trying again…';
        setReading(({ value }) => ({ value, problem }));
        if (mayPass) restMs = RETRY_MS;
      }
      const earnedMs = Math.min(REST_RATIO * (performance.now() - began), MAX_REST_MS);
      if (restMs !== undefined) timer = setTimeout(read, Math.max(restMs, earnedMs));
    };
    let timer = setTimeout(read, delayMs);
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [action, JSON.stringify(parameters), everyMs, stamp]);
  return reading;
}

/** Says why a reading is missing or old. */
export function Standing({ of: { value, problem } }: { of: Reading<unknown> }): JSX.Element | null {
  if (problem === undefined) return value === undefined ? <p class="empty">Loading…</p> : null;
  return (
    <p class="outcome bad" role="alert">
      {problem} {value !== undefined && 'What follows may be out of date.'}
    </p>
  );
}

// The shapes that the official serializers take.
import type { JsonMetricsSerializer, JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { nowMs } from '../../base/clock.ts';
import { VERSION } from '../../base/product.ts';

export type SpanRecord = Parameters<typeof JsonTraceSerializer.serializeRequest>[0][number];
export type MetricsRecord = Parameters<typeof JsonMetricsSerializer.serializeRequest>[0];
export type Resource = SpanRecord['resource'];
export type Attributes = Record<string, string | number | boolean>;

export const SCOPE: SpanRecord['instrumentationScope'] = { name: 'pinion', version: VERSION };

/** The steady clock is set again if it is this far from the wall's, as after a laptop has slept. */
const MAX_DRIFT_MS = 50;

let originMs: number = performance.timeOrigin + performance.now() - nowMs();

/** Follows the wall's clock, and gives the time on that of `nowMs`. */
export function syncedNowMs(): number {
  const now = nowMs();
  const driftMs = Date.now() - originMs - now;
  if (Math.abs(driftMs) > MAX_DRIFT_MS) originMs += driftMs;
  return now;
}

/** A time of `nowMs`, as seconds and nanoseconds since 1970. */
export function hrTime(ms: number): [number, number] {
  const sinceEpoch = originMs + ms;
  return [Math.floor(sinceEpoch / 1000), Math.floor((sinceEpoch % 1000) * 1e6)];
}

/** A part of a string keeps the whole in memory, and a caller's text may be megabytes long. */
export const copyOf = (text: string): string => Buffer.from(text).toString();

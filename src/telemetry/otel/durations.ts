// The histograms of how long things took, which are all the metrics that go out by OTLP.
import type { Collector } from './collector.ts';
import { type Attributes, hrTime, type MetricsRecord, type Resource, SCOPE, syncedNowMs } from './records.ts';
import type { Variables } from './variables.ts';

const BOUNDS_S: number[] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
/** For each histogram. Further sets of attributes are counted together, as OpenTelemetry's SDKs do. */
const MAX_SERIES = 2000;
const OVERFLOW: Attributes = { 'otel.metric.overflow': true };
const DEFAULT_INTERVAL_MS = 60_000;
/** The values of the SDK's enums. */
const DELTA = 0;
const CUMULATIVE = 1;
const HISTOGRAM = 0;
const DOUBLE = 1;

const DESCRIPTIONS = {
  'mcp.server.operation.duration': "How long a client's request took.",
  'mcp.client.operation.duration': 'How long a request to another MCP server took.',
  'http.client.request.duration': 'How long a request to a REST API took.',
  'pinion.call.duration': 'How long a call by a script, a run, a command or a program took.',
} as const;

export type Histogram = keyof typeof DESCRIPTIONS;

class Series {
  readonly attributes: Attributes;
  readonly buckets: { boundaries: number[]; counts: number[] } = {
    boundaries: BOUNDS_S,
    counts: Array(BOUNDS_S.length + 1).fill(0),
  };
  count = 0;
  sum = 0;
  min: number = Infinity;
  max = 0;

  constructor(attributes: Attributes) {
    this.attributes = attributes;
  }

  add(seconds: number): void {
    let bucket = 0;
    while (seconds > (BOUNDS_S[bucket] ?? Infinity)) bucket++;
    (this.buckets.counts[bucket] as number)++;
    this.count++;
    this.sum += seconds;
    this.min = Math.min(this.min, seconds);
    this.max = Math.max(this.max, seconds);
  }
}

export class Durations {
  readonly collector: Collector<MetricsRecord>;
  readonly #resource: Resource;
  readonly #isDelta: boolean;
  readonly #timer: NodeJS.Timeout;
  readonly #histograms: Map<Histogram, Map<string, Series>> = new Map();
  #since: [number, number] = hrTime(syncedNowMs());

  constructor(collector: Collector<MetricsRecord>, variables: Variables, resource: Resource) {
    this.collector = collector;
    this.#resource = resource;
    const preference = 'EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE';
    this.#isDelta = variables.choice(preference, ['cumulative', 'delta', 'lowmemory']) !== 'cumulative';
    const intervalMs = variables.number('METRIC_EXPORT_INTERVAL', DEFAULT_INTERVAL_MS);
    // What a slow collector has no time for is in the next export.
    this.#timer = setInterval(() => collector.underWay === 0 && this.flush(), intervalMs).unref();
  }

  /** The attributes are copied if they are kept. */
  add(histogram: Histogram, attributes: Attributes, milliseconds: number): void {
    const all = this.#histograms.get(histogram) ?? new Map<string, Series>();
    this.#histograms.set(histogram, all);
    let key = JSON.stringify(attributes);
    if (all.size >= MAX_SERIES && !all.has(key)) key = JSON.stringify(OVERFLOW);
    if (!all.has(key)) all.set(key, new Series(JSON.parse(key)));
    all.get(key)?.add(milliseconds / 1000);
  }

  flush(): void {
    if (this.#histograms.size === 0) return;
    const [startTime, endTime] = [this.#since, hrTime(syncedNowMs())];
    const metrics = Array.from(this.#histograms, ([name, all]) => ({
      descriptor: { name, description: DESCRIPTIONS[name], unit: 's', valueType: DOUBLE },
      aggregationTemporality: this.#isDelta ? DELTA : CUMULATIVE,
      dataPointType: HISTOGRAM,
      dataPoints: Array.from(all.values(), (value) => ({ attributes: value.attributes, startTime, endTime, value })),
    }));
    void this.collector.send({ resource: this.#resource, scopeMetrics: [{ scope: SCOPE, metrics }] });
    if (!this.#isDelta) return;
    this.#histograms.clear();
    this.#since = endTime;
  }

  close(): void {
    clearInterval(this.#timer);
    this.collector.close();
  }
}

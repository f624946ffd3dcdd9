// Prometheus's text format.

/** In milliseconds. */
const BOUNDS: readonly number[] = [0.1, 0.5, 2.5, 10, 50, 250, 1000, 5000, 30_000];

export type Sample = [labels: Record<string, string>, value: number];

export interface MetricFamily {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  samples: Sample[];
}

interface Tally {
  errors: number;
  milliseconds: number;
  /** Calls up to each bound and not up to the one before, then the rest. */
  buckets: number[];
}

function line(name: string, [labels, value]: Sample): string {
  const escaped = (text: string): string => text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(text)}"`);
  return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

const heading = ({ name, type, help }: Omit<MetricFamily, 'samples'>): string =>
  `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

export function gauge(name: string, help: string, value: number): MetricFamily {
  return { name, type: 'gauge', help, samples: [[{}, value]] };
}

export class Metrics {
  readonly #byTool: Map<string, Tally> = new Map();

  count(tool: string, failed: boolean, milliseconds: number): void {
    let tally = this.#byTool.get(tool);
    if (tally === undefined) {
      tally = { errors: 0, milliseconds: 0, buckets: Array(BOUNDS.length + 1).fill(0) };
      this.#byTool.set(tool, tally);
    }
    let bucket = 0;
    while (bucket < BOUNDS.length && milliseconds > (BOUNDS[bucket] as number)) bucket++;
    (tally.buckets[bucket] as number)++;
    tally.milliseconds += milliseconds;
    if (failed) tally.errors++;
  }

  render(others: MetricFamily[]): string {
    const counter = (name: string, help: string, read: (tally: Tally) => number): MetricFamily => ({
      name,
      type: 'counter',
      help,
      samples: Array.from(this.#byTool, ([tool, tally]) => [{ tool }, read(tally)]),
    });
    const families = [
      counter('pinion_tool_calls_total', 'Calls, with those by scripts.', ({ buckets }) => sum(buckets)),
      counter('pinion_tool_errors_total', 'Calls that failed or were refused.', ({ errors }) => errors),
      ...others,
    ];
    return (
      families
        .map((family) => heading(family) + family.samples.map((sample) => line(family.name, sample)).join(''))
        .join('') + this.#durations()
    );
  }

  #durations(): string {
    const name = 'pinion_tool_duration_seconds';
    let text = heading({ name, type: 'histogram', help: 'How long calls took.' });
    for (const [tool, { buckets, milliseconds }] of this.#byTool) {
      for (const index of buckets.keys()) {
        const le = index < BOUNDS.length ? String((BOUNDS[index] as number) / 1000) : '+Inf';
        text += line(`${name}_bucket`, [{ tool, le }, sum(buckets.slice(0, index + 1))]);
      }
      text += line(`${name}_sum`, [{ tool }, milliseconds / 1000]) + line(`${name}_count`, [{ tool }, sum(buckets)]);
    }
    return text;
  }
}

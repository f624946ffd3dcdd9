import type { JSX } from 'preact';
import type { Figures, Hour, PlotPoint } from '../../../../activity-views.ts';
import { duration, rounded } from '../../../parts/text.tsx';
import { state } from '../../../state/state.ts';
import { Facts } from '../facts.tsx';
import { Standing, useReading } from '../reading.tsx';
import { clockTime, type Line, Plot } from './plot.tsx';

const PERCENTILES = [
  ['p50', '--good'],
  ['p95', '--accent'],
  ['p99', '--keyword'],
] as const;

const whole = (amount: number): string => amount.toLocaleString('en');
const compact = (amount: number): string =>
  amount.toLocaleString('en', { notation: amount < 1e5 ? 'standard' : 'compact' });
/** A bucket's middle has no third digit to speak of. */
const latencyText = (ms: number): string => duration(Number(ms.toPrecision(2)));

function textsOf({ calls, errors, latency }: Figures): Record<string, string> {
  const latencies = PERCENTILES.map(([name], index) => [name, latency ? latencyText(latency[index] as number) : '–']);
  return { Calls: whole(calls), Errors: whole(errors), ...Object.fromEntries(latencies) };
}

/** For a keyboard, a screen reader, or copying. */
function Table({ minutes }: { minutes: PlotPoint[] }): JSX.Element {
  const rows = minutes
    .filter(({ calls }) => calls > 0)
    .map((point) => ({ Minute: clockTime(point.at / 1000), ...textsOf(point) }));
  return (
    <details class="card figures">
      <summary>The minutes with calls, as a table</summary>
      <table>
        <thead>
          <tr>
            {Object.keys(rows[0] ?? {}).map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.toReversed().map((row) => (
            <tr key={row.Minute}>
              {Object.entries(row).map(([name, text]) => (
                <td key={name}>{text}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}

function Plots({ minutes }: { minutes: PlotPoint[] }): JSX.Element {
  const times = minutes.map(({ at }) => at / 1000);
  const line = (label: string, colour: string, read: (point: PlotPoint) => number | undefined): Line => ({
    label,
    colour,
    values: minutes.map(read),
  });
  const latencies = PERCENTILES.map(([name, colour], index) => line(name, colour, ({ latency }) => latency?.[index]));
  const memory = line('Memory', '--accent', ({ memoryBytes }) => memoryBytes && memoryBytes / 2 ** 20);
  const counts = { kind: 'counts', times, format: compact } as const;
  return (
    <div class="halves">
      <Plot title="Calls a minute" lines={[line('Calls', '--accent', ({ calls }) => calls)]} {...counts} />
      <Plot title="Errors a minute" lines={[line('Failed or refused', '--bad', ({ errors }) => errors)]} {...counts} />
      <Plot title="Latency" kind="latency" times={times} lines={latencies.toReversed()} format={latencyText} />
      <Plot title="Memory" kind="level" times={times} lines={[memory]} format={(mb) => `${rounded(mb)} MB`} />
    </div>
  );
}

export function PlotsTab(): JSX.Element {
  const reading = useReading<Hour>('plots', {}, { everyMs: 3000 });
  const hour = reading.value;
  const whose = state.viewer.value?.rights.includes('metrics') ? 'Every caller’s' : 'This credential’s';
  return (
    <div class="stack">
      <section class="card hour" aria-label="The last hour">
        <h2>The last hour</h2>
        <small>
          {whose} tool calls, with those by scripts. A call that was refused or waited for a person has no latency.
        </small>
        <Standing of={reading} />
        {hour?.problem && <p class="outcome warn">{hour.problem}</p>}
        {hour && <Facts of={textsOf(hour.whole)} />}
      </section>
      {hour && <Plots minutes={hour.minutes} />}
      {hour && hour.whole.calls > 0 && <Table minutes={hour.minutes} />}
    </div>
  );
}

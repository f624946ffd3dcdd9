import type { JSX } from 'preact';
import type { Load } from '../../views.ts';
import { rounded } from '../parts/text.tsx';
import { state } from '../state/state.ts';

const POINTS = 60;

function Plot({ title, unit, values }: { title: string; unit: string; values: number[] }): JSX.Element {
  const top = 1.15 * Math.max(0, ...values) || 1;
  const left = POINTS - values.length;
  const points = values.map((value, index) => `${left + index},${1 - value / top}`).join(' ');
  const latest = values.at(-1);
  return (
    <figure class="card">
      <figcaption>
        <small>{title}</small>
        <strong>{latest === undefined ? '–' : `${rounded(latest)} ${unit}`}</strong>
      </figcaption>
      <svg viewBox={`0 0 ${POINTS - 1} 1`} preserveAspectRatio="none" aria-hidden="true">
        <polygon points={`${left},1 ${points} ${POINTS - 1},1`} />
        <polyline points={points} />
      </svg>
    </figure>
  );
}

export function Plots(): JSX.Element {
  const loads = state.loads.value;
  const steps = loads.slice(1).map((load, index) => {
    const before = loads[index] as Load;
    const calls = load.calls - before.calls;
    return {
      rate: (1000 * calls) / Math.max(1, load.at - before.at),
      latency: calls > 0 ? (load.milliseconds - before.milliseconds) / calls : 0,
    };
  });
  return (
    <aside class="plots" aria-label="Activity">
      <Plot title="Calls" unit="/s" values={steps.map(({ rate }) => rate)} />
      <Plot title="Mean latency" unit="ms" values={steps.map(({ latency }) => latency)} />
      <Plot title="Memory" unit="MB" values={loads.slice(-POINTS).map(({ memoryBytes }) => memoryBytes / 2 ** 20)} />
    </aside>
  );
}

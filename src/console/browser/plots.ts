import { byId, element } from './dom.ts';
import { authorization } from './token.ts';

const POINTS = 60;
const SVG = 'http://www.w3.org/2000/svg';

/** Adds a plot to the page. Returns a function that adds a point to it. */
function plot(title: string, unit: string): (value: number) => void {
  const values: number[] = [];
  const figure = element('strong', {}, '–');
  const shape = (tag: string): Element => document.createElementNS(SVG, tag);
  const svg = shape('svg');
  const area = shape('polygon');
  const line = shape('polyline');
  svg.setAttribute('viewBox', `0 0 ${POINTS - 1} 1`);
  svg.setAttribute('preserveAspectRatio', 'none');
  svg.setAttribute('aria-hidden', 'true');
  svg.append(area, line);
  byId('plots').append(
    element('figure', { className: 'card' }, element('figcaption', {}, element('small', {}, title), figure), svg),
  );
  return (value: number): void => {
    values.push(value);
    if (values.length > POINTS) values.shift();
    const top = 1.15 * Math.max(...values) || 1;
    const left = POINTS - values.length;
    const points = values.map((each, index) => `${left + index},${1 - each / top}`).join(' ');
    line.setAttribute('points', points);
    area.setAttribute('points', `${left},1 ${points} ${POINTS - 1},1`);
    figure.textContent = `${value.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;
  };
}

/** Returns a function that reads the server's metrics and updates the plots. */
export function setUpPlots(): () => Promise<void> {
  const plotRate = plot('Calls', '/s');
  const plotLatency = plot('Mean latency', 'ms');
  const plotMemory = plot('Memory', 'MB');
  let last: { at: number; calls: number; seconds: number } | undefined;
  return async (): Promise<void> => {
    const response = await fetch('metrics', { headers: authorization() });
    if (!response.ok) return;
    const lines = (await response.text()).split('\n');
    const total = (name: string): number =>
      lines.filter((each) => each.startsWith(name)).reduce((sum, each) => sum + Number(each.split(' ').at(-1)), 0);
    const now = {
      at: performance.now(),
      calls: total('pinion_tool_calls_total'),
      seconds: total('pinion_tool_duration_seconds_sum'),
    };
    if (last && now.calls >= last.calls) {
      const calls = now.calls - last.calls;
      plotRate((1000 * calls) / (now.at - last.at));
      plotLatency((1000 * (now.seconds - last.seconds)) / calls || 0);
    }
    plotMemory(total('process_resident_memory_bytes') / 2 ** 20);
    last = now;
  };
}

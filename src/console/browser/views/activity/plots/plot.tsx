import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import Uplot from 'uplot';

const HEIGHT = 200;
const MINUTE_S = 60;

export interface Line {
  label: string;
  /** The name of a colour in the style, such as `--accent`. */
  colour: string;
  /** One for each time. A gap is `undefined`. */
  values: (number | undefined)[];
}

interface Props {
  title: string;
  /** The starts of the minutes, in seconds since 1970. */
  times: number[];
  lines: Line[];
  /** Bars are for counts. Latencies lie far apart, so their scale is logarithmic. A level goes on between its readings. */
  kind: 'counts' | 'latency' | 'level';
  format(value: number): string;
}

export const clockTime = (seconds: number): string =>
  new Date(1000 * seconds).toLocaleTimeString(undefined, { timeStyle: 'short' });

/** Read at each drawing, so that a plot follows the theme. */
const colourOf = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name);

/** Without a pointer over the plot, its legend has the present minute. */
const legendOf =
  (format: Props['format']): Uplot.Series.Value =>
  ({ data }, _value, series, index) => {
    const value = data[series]?.at(index ?? -1) ?? undefined;
    return value === undefined ? '–' : format(value);
  };

function scaleOf(kind: Props['kind']): Uplot.Scale {
  if (kind !== 'latency') return { range: (_plot, _least, most) => [0, Math.max(4, 1.1 * (most ?? 0))] };
  const power = (value: number, round: (log: number) => number): number => 10 ** round(Math.log10(value));
  return {
    distr: 3,
    range: (_plot, least, most) => (most ? [power(least, Math.floor), power(most, Math.ceil)] : [0.1, 100]),
  };
}

function optionsOf({ lines, kind, format }: Props, width: number): Uplot.Options {
  const rule = { stroke: colourOf('--line'), width: 1 };
  const axis = { stroke: colourOf('--faint'), grid: rule, ticks: { show: false }, font: '12px system-ui, sans-serif' };
  const powersOfTen = (_plot: Uplot, _axis: number, least: number, most: number): number[] =>
    Array.from({ length: Math.round(Math.log10(most / least)) + 1 }, (_, index) => least * 10 ** index);
  // Lines may coincide, so each one's points are smaller than those under it.
  const sizeOf = (index: number): number => 1 + 3 * (lines.length - index);
  const bars = { paths: Uplot.paths.bars?.({ size: [0.8] }), width: 0, points: { show: false } };
  return {
    width,
    height: HEIGHT,
    padding: [10, 28, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { x: { range: (_plot, first, last) => [first - MINUTE_S / 2, last + MINUTE_S / 2] }, y: scaleOf(kind) },
    axes: [
      { ...axis, size: 28, space: 80, values: (_plot, ticks) => ticks.map(clockTime) },
      {
        ...axis,
        size: 60,
        values: (_plot, ticks) => ticks.map(format),
        ...(kind === 'latency'
          ? { splits: powersOfTen, filter: (_plot, ticks) => ticks }
          : {
              incrs: Array.from(
                { length: 30 },
                (_, index) => ([1, 2, 5][index % 3] as number) * 10 ** Math.floor(index / 3),
              ),
            }),
      },
    ],
    series: [
      { label: 'At', value: legendOf(clockTime) },
      ...lines.map(({ label, colour }, index) => ({
        label,
        stroke: colourOf(colour),
        value: legendOf(format),
        ...(kind === 'counts'
          ? { ...bars, fill: colourOf(colour) }
          : {
              width: 2,
              spanGaps: kind === 'level',
              points: { show: true, size: sizeOf(index), fill: colourOf(colour) },
            }),
      })),
    ],
  };
}

export function Plot(props: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<Uplot>(null);
  const { title, times, lines } = props;
  const data: Uplot.AlignedData = [times, ...lines.map(({ values }) => values.map((value) => value ?? null))];
  useLayoutEffect(() => {
    const element = holder.current as HTMLDivElement;
    const made = new Uplot(optionsOf(props, element.clientWidth), data, element);
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    const theme = matchMedia('(prefers-color-scheme: dark)');
    plot.current = made;
    sizes.observe(element);
    theme.onchange = () => made.redraw(true, true);
    return () => {
      theme.onchange = null;
      sizes.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(data), [lines]);
  return (
    <figure class="card plot" aria-label={title}>
      <figcaption>{title}</figcaption>
      <div ref={holder} />
    </figure>
  );
}

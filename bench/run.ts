// Runs Pinion and its peers side by side, in alternating rounds, and prints Markdown tables.
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';
import {
  type Figures,
  quantile,
  sideBySide,
  startMilliseconds,
  type Until,
  untilExit,
  untilHttpReply,
  untilStdioReply,
} from './measure.ts';
import { jsonOnlyEcho, LEGACY, legacyEcho, modernEcho, tclExpr, type Workload } from './workloads.ts';

const STARTS_PER_ROUND = 5;
const root: string = join(import.meta.dirname, '..');
const { values } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
  },
});

/** Peers are bundled as Pinion is, which is also how they start fastest. */
function peer(name: string): string[] {
  const outfile = join(root, `build/bench/${name}.cjs`);
  const define = { 'import.meta.filename': '__filename' };
  buildSync({ entryPoints: [join(root, `bench/peers/${name}.ts`)], outfile, bundle: true, platform: 'node', define });
  return [outfile];
}

const [floor, lite, sdk] = [peer('floor'), peer('mcp-lite'), peer('sdk')];
const stdio: string[] = [join(root, 'dist/pinion.cjs')];
const pinion = (engine: string): string[] => [...stdio, 'serve', '--port=0', `--http-engine=${engine}`];

const LOADS = {
  'Floor, echo': [floor, legacyEcho],
  'Pinion, echo': [pinion('uws'), legacyEcho],
  'Floor, stateless echo': [floor, modernEcho],
  'Pinion, stateless echo': [pinion('uws'), modernEcho],
  'Pinion, Tcl expr': [pinion('uws'), tclExpr],
  'Pinion on node:http, echo': [pinion('node'), legacyEcho],
  'mcp-lite, echo': [lite, jsonOnlyEcho],
  'SDK 1.x, echo': [sdk, legacyEcho],
} satisfies Record<string, [string[], Workload]>;

const STARTS = {
  'node -e 0': [['-e', '0'], untilExit],
  Floor: [floor, untilHttpReply],
  'Pinion, HTTP': [pinion('uws'), untilHttpReply],
  'Pinion, stdio': [stdio, untilStdioReply('initialize', `{"protocolVersion":"${LEGACY}"}`)],
  'Pinion, stdio, to a Tcl result': [stdio, untilStdioReply('tools/call', tclExpr.params(2))],
  'mcp-lite': [lite, untilHttpReply],
  'SDK 1.x': [sdk, untilHttpReply],
} satisfies Record<string, [string[], Until]>;

type LoadName = keyof typeof LOADS;

const loads: Map<string, Figures[]> = new Map();
const starts: Map<string, number[]> = new Map();
const chosen = <Row>(table: Record<string, Row>): [string, Row][] =>
  Object.entries(table).filter(([name]) => new RegExp(values.only).test(name));

for (let round = 1; round <= Number(values.rounds); round++) {
  console.error(`round ${round} of ${values.rounds}`);
  const order = chosen<[string[], Workload]>(LOADS);
  if (round % 2 === 0) order.reverse();
  const figures = await sideBySide(
    order.map(([, entrant]) => entrant),
    Number(values.seconds),
  );
  for (const [index, [name]] of order.entries())
    loads.set(name, [...(loads.get(name) ?? []), figures[index] as Figures]);
  for (let start = 0; start < STARTS_PER_ROUND; start++) {
    for (const [name, [args, until]] of chosen<[string[], Until]>(STARTS)) {
      starts.set(name, [...(starts.get(name) ?? []), await startMilliseconds(args, until)]);
    }
  }
}

const median = (numbers: number[]): number => quantile(numbers, 0.5);
const series = (name: string, figure: keyof Figures): number[] => (loads.get(name) ?? []).map((round) => round[figure]);

/** The median of each round's own ratio, which cancels the machine's slow drift. */
function ratio(over: number[], under: number[]): number {
  return median(over.map((value, round) => value / (under[round] as number)));
}

function printTable(head: string[], rows: string[][]): void {
  console.log(`\n${[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}

function target(what: string, measured: number, bound: '≤' | '≥' | '<', limit: number): string[][] {
  if (Number.isNaN(measured) || measured === undefined) return [];
  const met = bound === '≥' ? measured >= limit : bound === '<' ? measured < limit : measured <= limit;
  return [[what, `${measured.toFixed(2)}×`, `${bound} ${limit}×`, met ? 'met' : 'missed']];
}

const of = (figure: keyof Figures, over: LoadName, under: LoadName): number =>
  ratio(series(over, figure), series(under, figure));
const start = (name: keyof typeof STARTS): number => ratio(starts.get(name) ?? [], starts.get('node -e 0') ?? []);
const COLUMNS: [keyof Figures, number][] = [
  ['cpu', 1],
  ['rate', 0],
  ['p50', 2],
  ['p99', 2],
  ['idleRss', 1],
  ['peakRss', 1],
];

console.log(
  `Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}; medians of ${values.rounds} rounds of ${values.seconds} s`,
);
printTable(
  ['Server and call', 'CPU a call (µs)', 'Calls a second', 'p50 (ms)', 'p99 (ms)', 'Idle RSS (MB)', 'Peak RSS (MB)'],
  [...loads.keys()].map((name) => [
    name,
    ...COLUMNS.map(([figure, digits]) => median(series(name, figure)).toFixed(digits)),
  ]),
);
printTable(
  ['Start to first reply', 'ms'],
  [...starts].map(([name, times]) => [name, median(times).toFixed(0)]),
);
printTable(
  ['Ratio', 'Measured', 'Target', ''],
  [
    ...target('echo CPU, Pinion to floor', of('cpu', 'Pinion, echo', 'Floor, echo'), '≤', 1.35),
    ...target(
      'Stateless echo CPU, Pinion to floor',
      of('cpu', 'Pinion, stateless echo', 'Floor, stateless echo'),
      '≤',
      1.35,
    ),
    ...target('echo CPU, mcp-lite to Pinion', of('cpu', 'mcp-lite, echo', 'Pinion, echo'), '≥', 3),
    ...target('echo CPU, SDK to Pinion', of('cpu', 'SDK 1.x, echo', 'Pinion, echo'), '≥', 20),
    ...target("Tcl expr CPU to the floor's echo", of('cpu', 'Pinion, Tcl expr', 'Floor, echo'), '≤', 5),
    ...target('Idle RSS, Pinion to floor', of('idleRss', 'Pinion, echo', 'Floor, echo'), '≤', 1.2),
    ...target('Peak RSS, Pinion to mcp-lite', of('peakRss', 'Pinion, echo', 'mcp-lite, echo'), '<', 1),
    ...target('Start over HTTP to node -e 0', start('Pinion, HTTP'), '≤', 1.5),
    ...target('Start over stdio to node -e 0', start('Pinion, stdio'), '≤', 1.5),
  ],
);

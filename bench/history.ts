// Times pinion calls over a million records, from start to exit: node --import tsx bench/history.ts
// It uses a new data folder, or the empty database that PINION_DATABASE_URL names.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { HistoryEntry } from '../src/store/history.ts';
import { openReadyStore } from '../src/store/open.ts';
import { ROOT } from './builds.ts';
import { quantile } from './measure.ts';
import { markdownTable, shown } from './report.ts';

const RECORDS = 1_000_000;
const BATCH = 10_000;
/** A prime, so that the names with one ending are spread over all callers. */
const CALLERS = 101;
const SPAN_MS = 29 * 86_400_000;
const ROUNDS = 3;
const QUERIES: string[] = [
  '--failed',
  '--json',
  '--caller team7 --since 1h',
  '--tool mcp__*_999999',
  '--tool *mcp*z*',
  '--tool *777 --json',
  '--caller nobody',
];

const began: number = Date.now() - SPAN_MS;

/** Every tool's name is another, as in a flood of guesses. */
function entryNumber(n: number): HistoryEntry {
  const caller = `team${n % CALLERS}#0a1b2c3d`;
  const more = {
    reason: 'tool_error',
    message: `The issue ${n} was not found in this repository, or the token may not read it.`,
    duration_ms: 12.345,
    id: crypto.randomUUID(),
  };
  const key = `${new Date(began + (n * SPAN_MS) / RECORDS).toISOString()} ${String(n).padStart(14, '0')}`;
  return { key, outcome: 'error', caller, tool: `mcp__github__get_${n}`, ...more, credential: caller, party: caller };
}

const dataDir: string = mkdtempSync(join(tmpdir(), 'pinion-bench-'));
const store = await openReadyStore({ dataDir, databaseUrl: process.env.PINION_DATABASE_URL ?? '', databaseKey: '' });
for (let first = 0; first < RECORDS; first += BATCH) {
  await (await store.history()).append(Array.from({ length: BATCH }, (_, n) => entryNumber(first + n)));
}
await store.close();

function millisecondsOf(flags: string): number {
  const args = [join(ROOT, 'dist/pinion.cjs'), 'calls', `--data-dir=${dataDir}`, ...flags.split(' ')];
  const start = performance.now();
  execFileSync(process.execPath, args, { stdio: 'ignore' });
  return performance.now() - start;
}

const rows: string[][] = QUERIES.map((flags) => {
  const times = Array.from({ length: ROUNDS }, () => millisecondsOf(flags));
  return [`\`${flags}\``, shown(quantile(times, 0.5))];
});
console.log(markdownTable(['`pinion calls`', 'Median (ms)'], rows));
rmSync(dataDir, { recursive: true });

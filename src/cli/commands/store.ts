import { resolve } from 'node:path';
import { ADDRESS_REQUEST } from '../../app/app.ts';
import { UserError } from '../../base/user-error.ts';
import { hasEnded, RUNS, readRun } from '../../runs/format.ts';
import { openStore, type StoreSettings } from '../../store/open.ts';
import { StoreFailure } from '../../store/store.ts';
import type { Report } from '../../store/transfer/items.ts';
import { IN_USE } from '../../store/transfer/read-folder.ts';
import { exportStore, importStore } from '../../store/transfer/transfer.ts';
import { askRunning } from '../../transport/control.ts';
import { type Invocation, print, printJson } from '../command.ts';

const THEY_GO_ON =
  'They go on once a Pinion serves, and repeat any write made since this copy. See pinion runs list, and runs cancel.';

async function unfinishedRuns(settings: StoreSettings): Promise<number> {
  let count = 0;
  for await (const [, run] of openStore(settings).table(RUNS, readRun).scan()) {
    if (!(run instanceof StoreFailure || hasEnded(run))) count++;
  }
  return count;
}

async function show(
  { flags }: Invocation,
  report: Report,
  heading: string,
  unfinished_runs: number = 0,
): Promise<number> {
  const { counts, left_out, problems } = report;
  const moved = Object.entries(counts).map(([name, count]) => `${name}: ${count}`);
  const lines = [
    heading,
    moved.join(', ') || 'The store is empty.',
    ...(left_out.length > 0 ? [`These are not shared, and stay in the folder: ${left_out.join(', ')}`] : []),
    ...(unfinished_runs > 0 ? [`Unfinished runs: ${unfinished_runs}. ${THEY_GO_ON}`] : []),
    ...problems,
  ];
  await (flags.json
    ? printJson({ ...report, unfinished_runs: unfinished_runs || undefined })
    : print(lines.join('\n')));
  return problems.length > 0 ? 1 : 0;
}

export async function importCommand(invocation: Invocation): Promise<number> {
  const { settings, words, flags } = invocation;
  const folder = resolve(words[0] as string);
  // Its runs and schedules would go on in both stores.
  if ((await askRunning(folder, ADDRESS_REQUEST, false)).length > 0)
    throw new UserError(`${folder} is in use. ${IN_USE}`);
  const report = await importStore(settings, folder, Boolean(flags.replace));
  return show(invocation, report, `Imported ${folder} into the database.`, await unfinishedRuns(settings));
}

export async function exportCommand(invocation: Invocation): Promise<number> {
  const folder = resolve(invocation.words[0] as string);
  const report = await exportStore(invocation.settings, folder);
  return show(invocation, report, `Exported the database to ${folder}, where its secrets are not encrypted.`);
}

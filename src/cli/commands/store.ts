import { resolve } from 'node:path';
import type { Report } from '../../store/transfer/items.ts';
import { exportStore, importStore } from '../../store/transfer/transfer.ts';
import { type Invocation, print, printJson } from '../command.ts';

async function show({ flags }: Invocation, report: Report, heading: string): Promise<number> {
  const { counts, left_out, problems } = report;
  const moved = Object.entries(counts).map(([name, count]) => `${name}: ${count}`);
  const lines = [
    heading,
    moved.join(', ') || 'The store is empty.',
    ...(left_out.length > 0 ? [`These are not shared, and stay in the folder: ${left_out.join(', ')}`] : []),
    ...problems,
  ];
  await (flags.json ? printJson(report) : print(lines.join('\n')));
  return problems.length > 0 ? 1 : 0;
}

export async function importCommand(invocation: Invocation): Promise<number> {
  const { settings, words, flags } = invocation;
  const folder = resolve(words[0] as string);
  const report = await importStore(settings, folder, Boolean(flags.replace));
  return show(invocation, report, `Imported ${folder} into the database.`);
}

export async function exportCommand(invocation: Invocation): Promise<number> {
  const folder = resolve(invocation.words[0] as string);
  const report = await exportStore(invocation.settings, folder);
  return show(invocation, report, `Exported the database to ${folder}, where its secrets are not encrypted.`);
}

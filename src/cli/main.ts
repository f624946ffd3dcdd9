import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { VERSION } from '../base/product.ts';
import { UserError } from '../base/user-error.ts';
import type { Preset } from '../compat/preset.ts';
import { PINION, PRESETS } from '../compat/presets.ts';
import type { Flags } from '../config/settings.ts';
import { loadSettings } from '../config/settings.ts';
import { checkUsage, findCommand, parseArguments } from './arguments.ts';
import { print } from './command.ts';

const EXIT_DELAY_MS = 15;
/** The commands that go into the history: all of these groups, but for those that only look. */
const CHANGING = /^import$|^(mcp|token|approvals|runs|schedule|store) (?!(list|show|info|ping|diff|export)$)/;

async function showHelp(program: string, words: string[]): Promise<void> {
  const { commandHelp, help } = await import('./help.ts');
  const found = words.length > 0 ? findCommand(words) : undefined;
  await print(found ? commandHelp(program, found.name, found.command) : help(program));
}

async function runCommand(preset: Preset, typedFlags: Flags, allWords: string[]): Promise<number> {
  const { name, command, rest: words } = findCommand(allWords);
  checkUsage(name, command, words, typedFlags);
  const flags = { ...typedFlags, ...preset.impliedFlags?.(name, words) };
  const invocation = { preset, flags, words, settings: await loadSettings(flags, process.env, preset.sources) };
  const code = await command.run(invocation);
  if (code === 0 && CHANGING.test(name)) await (await import('./changes.ts')).recordCommand(name, invocation);
  return code;
}

async function main(): Promise<number> {
  // Each preset is a file of its own name, which only loads this one.
  const startedAs = basename(realpathSync(process.argv[1] as string), '.cjs');
  const loadPreset = PRESETS[startedAs];
  const program = loadPreset ? startedAs : 'pinion';
  const { flags, words } = parseArguments(process.argv.slice(2));
  if (words[0] === 'help') await showHelp(program, words.slice(1));
  else if (flags.help) await showHelp(program, words);
  else if (flags.version) await print(loadPreset ? `${program} (pinion ${VERSION})` : `pinion ${VERSION}`);
  else return runCommand(loadPreset ? await loadPreset() : PINION, flags, words);
  return 0;
}

/** Node 24 hangs in `process.exit` if a compiler's thread is waiting for a collection, so that gets its turn first. */
function exit(code: number): void {
  setTimeout(() => process.exit(code), EXIT_DELAY_MS);
}

main().then(exit, (error: unknown) => {
  console.error('pinion:', error instanceof UserError ? error.message : error);
  exit(1);
});

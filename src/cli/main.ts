import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { VERSION } from '../base/product.ts';
import { UserError } from '../base/user-error.ts';
import { PINION, PRESETS } from '../compat/presets.ts';
import { loadSettings } from '../config/settings.ts';
import { checkUsage, findCommand, parseArguments } from './arguments.ts';
import { print } from './command.ts';

async function showHelp(program: string, words: string[]): Promise<void> {
  const { commandHelp, help } = await import('./help.ts');
  const found = words.length > 0 ? findCommand(words) : undefined;
  await print(found ? commandHelp(program, found.name, found.command) : help(program));
}

async function main(): Promise<number> {
  // Each preset is a file of its own name, which only loads this one.
  const startedAs = basename(realpathSync(process.argv[1] as string), '.cjs');
  const preset = PRESETS[startedAs] ?? PINION;
  const program = preset === PINION ? 'pinion' : startedAs;
  const { flags, words } = parseArguments(process.argv.slice(2));
  if (words[0] === 'help' || flags.help) await showHelp(program, words.slice(words[0] === 'help' ? 1 : 0));
  else if (flags.version) await print(preset === PINION ? `pinion ${VERSION}` : `${program} (pinion ${VERSION})`);
  else {
    const { name, command, rest } = findCommand(words);
    checkUsage(name, command, rest, flags);
    return command.run({ preset, flags, words: rest, settings: await loadSettings(flags, process.env, preset) });
  }
  return 0;
}

main().then(process.exit, (error: unknown) => {
  console.error('pinion:', error instanceof UserError ? error.message : error);
  process.exit(1);
});

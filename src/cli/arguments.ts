import { type ParseArgsConfig, parseArgs } from 'node:util';
import { UserError } from '../user-error.ts';
import { flagOf, OPTIONS, SETTING_NAMES } from './options.ts';
import type { Flags } from './settings.ts';

export function parseArguments(args: string[]): { flags: Flags; words: string[] } {
  const options: ParseArgsConfig['options'] = {
    help: { type: 'boolean', short: 'h' },
    version: { type: 'boolean', short: 'V' },
    config: { type: 'string' },
  };
  for (const name of SETTING_NAMES) {
    const { value } = OPTIONS[name];
    options[flagOf(name)] =
      value === undefined ? { type: 'boolean' } : { type: 'string', multiple: value.endsWith('…') };
  }
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    return { flags: values, words: positionals };
  } catch (error) {
    throw new UserError(`${(error as Error).message.split(/\.\s/)[0]}. See pinion --help.`);
  }
}

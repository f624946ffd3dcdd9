import { type ParseArgsConfig, parseArgs } from 'node:util';
import { didYouMean } from '../base/suggestions.ts';
import { UserError } from '../base/user-error.ts';
import { flagOf, OPTIONS, SETTING_NAMES } from '../config/options.ts';
import type { Flags } from '../config/settings.ts';
import type { Command, CommandFlag } from './command.ts';
import { COMMANDS } from './commands.ts';

const COMMON_FLAGS: Record<string, Omit<CommandFlag, 'help'>> = {
  help: { short: 'h' },
  version: { short: 'V' },
  config: { value: 'FILE' },
  ...Object.fromEntries(SETTING_NAMES.map((name) => [flagOf(name), OPTIONS[name]])),
};

/** Accepts the flags of every command, since the command is not known yet. `checkUsage` narrows them. */
export function parseArguments(args: string[]): { flags: Flags; words: string[] } {
  const options: ParseArgsConfig['options'] = {};
  for (const flags of [COMMON_FLAGS, ...Object.values(COMMANDS).map((command) => command.flags ?? {})]) {
    for (const [name, { value, short }] of Object.entries(flags)) {
      const option =
        value === undefined ? { type: 'boolean' as const } : { type: 'string' as const, multiple: value.endsWith('…') };
      options[name] = short ? { ...option, short } : option;
    }
  }
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    return { flags: values, words: positionals };
  } catch (error) {
    const [problem = ''] = (error as Error).message.split(/\.\s/);
    const unknown = /^Unknown option '(--.*)'/.exec(problem)?.[1];
    const known = Object.keys(options).map((name) => `--${name}`);
    const hint = unknown ? didYouMean(unknown, known) : '';
    throw new UserError(`${problem}.${hint} See pinion --help.`);
  }
}

/** Finds the command that the first one or two words name. With no words, it is `server`. */
export function findCommand(words: string[]): { name: string; command: Command; rest: string[] } {
  for (const length of [2, 1]) {
    const name = words.slice(0, length).join(' ') || 'server';
    if (Object.hasOwn(COMMANDS, name)) return { name, command: COMMANDS[name] as Command, rest: words.slice(length) };
  }
  const group = Object.keys(COMMANDS).filter((name) => name.startsWith(`${words[0]} `));
  const isGroup = group.length > 0;
  const hint = isGroup ? ` There are: ${group.join(', ')}.` : didYouMean(words[0] as string, Object.keys(COMMANDS));
  const given = words.slice(0, isGroup ? 2 : 1).join(' ');
  throw new UserError(`Unknown command "${given}".${hint} See pinion --help.`);
}

/** Throws if the command is given too few or too many words, or another command's flag. */
export function checkUsage(name: string, command: Command, words: string[], flags: Flags): void {
  const usageError = (problem: string): UserError => new UserError(`${name} ${problem}. See pinion ${name} --help.`);
  const expected = command.words.split(' ').filter((word) => word !== '' && word !== '--');
  const missing = expected.filter((word) => !word.startsWith('['))[words.length];
  const unexpectedFlag = Object.keys(flags).find((flag) => !(flag in COMMON_FLAGS || flag in (command.flags ?? {})));
  if (missing) throw usageError(`needs ${missing}`);
  if (words.length > expected.length && !command.words.includes('…')) {
    throw usageError(`does not take "${words[expected.length]}"`);
  }
  if (unexpectedFlag) throw usageError(`does not take --${unexpectedFlag}`);
}

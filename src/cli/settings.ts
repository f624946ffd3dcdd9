import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../user-error.ts';
import { flagOf, OPTIONS, SETTING_NAMES, type SettingName, type Settings, variableOf } from './options.ts';
import { Expected } from './values.ts';

/** A setting's text, and where it came from. */
export interface Given {
  text: string;
  source: string;
}

export type Flags = Record<string, string | boolean | (string | boolean)[] | undefined>;

async function fromFile(flags: Flags, env: NodeJS.ProcessEnv): Promise<Map<SettingName, Given> | undefined> {
  const named = (flags.config as string | undefined) || env.PINION_CONFIG;
  const path = named || join(env.XDG_CONFIG_HOME || join(env.HOME ?? '/', '.config'), 'pinion/config.json');
  if (!named && !existsSync(path)) return undefined;
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new UserError(
      `Cannot read the config file ${path}: ${(error as Error).message}. Check --config and PINION_CONFIG.`,
    );
  }
  return (await import('./config-file.ts')).parseConfig(bytes, path);
}

function fromCommandLine(name: SettingName, flags: Flags, env: NodeJS.ProcessEnv): Given | undefined {
  const flag = flags[flagOf(name)];
  if (flag !== undefined) return { text: String(flag), source: `--${flagOf(name)}` };
  const variable = env[variableOf(name)];
  return variable?.trim() ? { text: variable, source: variableOf(name) } : undefined;
}

function read(name: SettingName, given: Given | undefined): unknown {
  if (given === undefined) return OPTIONS[name].fallback;
  try {
    return OPTIONS[name].read(given.text.trim());
  } catch (error) {
    if (!(error instanceof Expected)) throw error;
    throw new UserError(`${given.source} must be ${error.message}, not ${JSON.stringify(given.text)}.`);
  }
}

/** A flag beats a variable, which beats the config file. */
export async function loadSettings(flags: Flags, env: NodeJS.ProcessEnv): Promise<Settings> {
  const file = await fromFile(flags, env);
  const entries = SETTING_NAMES.map((name) => [name, read(name, fromCommandLine(name, flags, env) ?? file?.get(name))]);
  return Object.fromEntries(entries) as Settings;
}

/** Only ever a variable: a flag would show in `ps`. */
export function ownerToken(env: NodeJS.ProcessEnv): string | undefined {
  const token = env.PINION_TOKEN?.trim();
  if (token && /[^ -~]/.test(token))
    throw new UserError('PINION_TOKEN must be printable ASCII, to fit in an HTTP header.');
  return token;
}

import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { log } from '../base/log.ts';
import { UserError } from '../base/user-error.ts';
import { PINION, type Preset } from '../compat/presets.ts';
import { findProgram } from '../sandbox/environment.ts';
import { findTclsh, NO_TCLSH } from '../scripting/tcl/native/locate.ts';
import { userFolder } from './folders.ts';
import { flagOf, OPTIONS, SETTING_NAMES, type SettingName, type Settings, variableOf } from './options.ts';
import { Expected } from './values.ts';

/** A setting's text, and where it came from. */
export interface Given {
  text: string;
  source: string;
}

export type Flags = Record<string, string | boolean | (string | boolean)[] | undefined>;

async function fromFile(path: string, required: boolean): Promise<Map<SettingName, Given> | undefined> {
  if (!required && !existsSync(path)) return undefined;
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

function from(text: Flags[string], source: string): Given | undefined {
  return text === undefined ? undefined : { text: String(text), source };
}

/** tcl-mcp-server warned of a runtime that it lacked, and went on. */
function oldRuntime(env: NodeJS.ProcessEnv): string | undefined {
  const name = env.TCL_MCP_RUNTIME?.trim().toLowerCase();
  if (!name || name === 'molt' || name === 'wasm' || (name === 'tcl' && findTclsh())) return name || undefined;
  log('warning', `TCL_MCP_RUNTIME is ignored. ${name === 'tcl' ? NO_TCLSH : 'It must be molt or tcl.'}`);
  return undefined;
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
export async function loadSettings(flags: Flags, env: NodeJS.ProcessEnv, preset: Preset = PINION): Promise<Settings> {
  const named = (flags.config as string | undefined) || env.PINION_CONFIG;
  const configFile = resolve(named || join(userFolder('config', env), 'pinion/config.json'));
  const file = await fromFile(configFile, Boolean(named));
  // A mistake in the file is one even while a flag hides it.
  for (const [name, given] of file ?? []) read(name, given);
  const find = (name: SettingName): Given | undefined =>
    from(flags[flagOf(name)] ?? preset.implied[name], `--${flagOf(name)}`) ??
    from(env[variableOf(name)]?.trim() || undefined, variableOf(name)) ??
    from(name === 'runtime' && preset.replaces === 'tcl-mcp-server' ? oldRuntime(env) : undefined, 'TCL_MCP_RUNTIME') ??
    file?.get(name) ??
    from(preset.defaults[name], 'The default');
  const settings = Object.fromEntries(SETTING_NAMES.map((name) => [name, read(name, find(name))])) as Settings;
  settings.dataDir ||= join(userFolder('data', env), 'pinion');
  if (settings.filesystemRoot && settings.allowAllPaths)
    throw new UserError('--filesystem-root and --allow-all-paths exclude each other. Keep one.');
  if (
    preset.replaces === 'tree-climber-mcp' &&
    find('shellProgram')?.source === 'The default' &&
    !findProgram('xonsh')
  ) {
    log('warning', 'xonsh is not installed, so commands run in bash. Debian and Ubuntu: apt install xonsh.');
    settings.shellProgram = 'bash';
  }
  return { ...settings, configFile };
}

/** Only ever a variable: a flag would show in `ps`. */
export function ownerToken(env: NodeJS.ProcessEnv): string | undefined {
  const token = env.PINION_TOKEN?.trim();
  if (token && /[^ -~]/.test(token))
    throw new UserError('PINION_TOKEN must be printable ASCII, to fit in an HTTP header.');
  return token;
}

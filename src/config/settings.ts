// Where settings come from, and which source wins.

import { lstatSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isObject, type JsonObject } from '../base/json.ts';
import { log } from '../base/log.ts';
import { didYouMean } from '../base/suggestions.ts';
import { UserError } from '../base/user-error.ts';
import type { ConfigFile } from './config-file.ts';
import { userFolder } from './folders.ts';
import type { Given, RuleListName, SettingName, Settings, WrittenRule } from './options.ts';
import { flagOf, OPTIONS, SETTING_NAMES, variableOf } from './options.ts';
import { Expected } from './values.ts';

export type SettingSource = (name: SettingName) => Given | undefined;

/** More sources, each ranked just below one of the usual three. */
export interface ExtraSources {
  belowFlags?: SettingSource;
  belowVariables?: SettingSource;
  belowFile?: SettingSource;
}

export type Flags = Record<string, string | boolean | (string | boolean)[] | undefined>;

export function given(text: Flags[string], source: string): Given | undefined {
  return text === undefined ? undefined : { text: String(text), source };
}

const noRules = (): Settings['rules'] => ({ policy: [], oauthClaims: [], schedules: [] });

/** Once a process has read a config file, a reload must not take its absence for the defaults. */
const filesRead: Set<string> = new Set();

function isMissingFor(look: (path: string) => unknown, path: string): boolean {
  try {
    look(path);
    return false;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' || code === 'ENOTDIR';
  }
}

/** Whether nothing was ever put at the path. A dangling link or a closed folder may hide a file. */
function isAbsent(path: string): boolean {
  const folder = dirname(path);
  return isMissingFor(lstatSync, path) && (!isMissingFor(statSync, folder) || isAbsent(folder));
}

async function readConfigFile(path: string, isNamed: boolean): Promise<ConfigFile> {
  if (!isNamed && !filesRead.has(path) && isAbsent(path)) return { given: new Map(), servers: [], rules: noRules() };
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const fix = isNamed
      ? 'Check --config and PINION_CONFIG.'
      : 'Put it back, mend the links and permissions on its path, or name another with --config. For no settings, write {} in it.';
    throw new UserError(`Cannot read the config file ${path}: ${(error as Error).message}. ${fix}`);
  }
  filesRead.add(path);
  return (await import('./config-file.ts')).parseConfig(bytes, path);
}

function readSetting(name: SettingName, { text, source }: Given): unknown {
  try {
    return OPTIONS[name].read(text.trim());
  } catch (error) {
    if (!(error instanceof Expected)) throw error;
    // A database's URL may hold a password.
    const wrong = name === 'databaseUrl' ? '' : `, not ${JSON.stringify(text)}`;
    throw new UserError(`${source} must be ${error.message}${wrong}.`);
  }
}

function usualConfigFile(env: NodeJS.ProcessEnv): string {
  return join(userFolder('config', env), 'pinion/config.json');
}

/** Fills in the defaults, and checks the settings against each other. */
function complete(chosen: Partial<Settings>, env: NodeJS.ProcessEnv): Settings {
  const defaults = Object.fromEntries(SETTING_NAMES.map((name) => [name, OPTIONS[name].fallback]));
  const settings = {
    ...defaults,
    configFile: usualConfigFile(env),
    databaseKey: env.PINION_DATABASE_KEY?.trim() ?? '',
    servers: [],
    rules: noRules(),
    ...chosen,
  } as Settings;
  settings.dataDir ||= join(userFolder('data', env), 'pinion');
  if (settings.databaseKey && !settings.databaseUrl) {
    log(
      'warning',
      `PINION_DATABASE_KEY is set, but PINION_DATABASE_URL is not. Using ${settings.dataDir}, unencrypted.`,
    );
  }
  if (settings.filesystemRoot && settings.allowAllPaths) {
    throw new UserError('--filesystem-root and --allow-all-paths exclude each other. Keep one.');
  }
  return settings;
}

/** For the command line. A flag beats a variable, which beats the config file. */
export async function loadSettings(flags: Flags, env: NodeJS.ProcessEnv, extra: ExtraSources = {}): Promise<Settings> {
  if (/:\/\/[^/@]*:.*@|[?&](ssl)?password=/.test(String(flags[flagOf('databaseUrl')]))) {
    throw new UserError('Every process can read a password in --database-url. Set PINION_DATABASE_URL instead.');
  }
  const named = (flags.config as string | undefined) || env.PINION_CONFIG;
  const configFile = resolve(named || usualConfigFile(env));
  const { given: file, servers, rules } = await readConfigFile(configFile, Boolean(named));
  // A mistake in the file is one even while a flag hides it.
  for (const [name, value] of file) readSetting(name, value);
  if (rules.oauthClaims.length > 0) (await import('../auth/oauth/claim-rules.ts')).readClaimRules(rules.oauthClaims);
  const find: SettingSource = (name) =>
    given(flags[flagOf(name)], `--${flagOf(name)}`) ??
    extra.belowFlags?.(name) ??
    given(env[variableOf(name)]?.trim() || undefined, variableOf(name)) ??
    extra.belowVariables?.(name) ??
    file.get(name) ??
    extra.belowFile?.(name);
  const chosen: JsonObject = { configFile, servers, rules };
  for (const name of SETTING_NAMES) {
    const found = find(name);
    if (found) chosen[name] = readSetting(name, found);
  }
  return complete(chosen, env);
}

/** Checks the values that a program gives, just as their flags would be checked. */
export function readOptions(options: object, known: readonly SettingName[]): Partial<Settings> {
  if (!isObject(options)) throw new UserError('The options must be an object, such as { port: 8080 }.');
  const chosen: JsonObject = {};
  for (const [key, value] of Object.entries(options)) {
    const name = known.find((each) => each === key);
    if (name === undefined) throw new UserError(`There is no option "${key}".${didYouMean(key, [...known])}`);
    if (value === undefined || value === null) continue;
    chosen[name] = readSetting(name, { text: String(value), source: `The option "${name}"` });
  }
  return chosen;
}

function rulesFromOption(name: RuleListName, given: unknown): WrittenRule[] {
  const rules = given ?? [];
  if (!Array.isArray(rules)) throw new UserError(`The option "${name}" must be an array of rules.`);
  return rules.map((entry, index) => ({ entry, source: `The option "${name}", rule ${index + 1}` }));
}

/** For the library, which takes no config file, and no variables but the database's: they belong to the `pinion` command. */
export function settingsFromOptions({ policy, oauthClaims, schedules, databaseKey, ...options }: JsonObject): Settings {
  const rules = {
    policy: rulesFromOption('policy', policy),
    oauthClaims: rulesFromOption('oauthClaims', oauthClaims),
    schedules: rulesFromOption('schedules', schedules),
  };
  const chosen = { ...readOptions(options, SETTING_NAMES), rules };
  const source = variableOf('databaseUrl');
  chosen.databaseUrl ??= readSetting('databaseUrl', { text: process.env[source] ?? '', source }) as string;
  if (databaseKey !== undefined && databaseKey !== null) chosen.databaseKey = String(databaseKey).trim();
  return complete(chosen, process.env);
}

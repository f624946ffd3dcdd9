import { LISTINGS } from '../core/tool.ts';
import { MAX_TIMEOUT_MS } from '../scripting/engine/limits.ts';
import { RULE_NAMES } from '../shell/blocklist/names.ts';
import { ENGINE_CHOICES } from '../transport/http/listen.ts';
import {
  address,
  allowedHost,
  allowedOrigin,
  baseAddress,
  commaListOf,
  databaseAddress,
  fileOrStderr,
  folder,
  integer,
  listOf,
  nonEmpty,
  oneOf,
  onOrOff,
  type Reader,
  reachableHost,
  rights,
  runtime,
  webAddress,
} from './values.ts';

export interface Option<Value> {
  /** How help shows the value. A switch has none, and one that ends in `…` is a list. */
  value?: string;
  help: string;
  read: Reader<Value>;
  fallback: Value;
}

function option<Value>(
  value: string | undefined,
  read: Reader<Value>,
  fallback: NoInfer<Value>,
  help: string,
): Option<Value> {
  return { value, help, read, fallback };
}

function optional<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return read;
}

/** Every setting. Its flag, its variable and its key in the config file all follow from its name here. */
export const OPTIONS = {
  port: option('N', integer(0, 65535), 8080, 'Port for serve; 0 takes any free one'),
  host: option('ADDRESS', address, '127.0.0.1', 'Address for serve'),
  httpEngine: option('auto|uws|node', oneOf(ENGINE_CHOICES), 'auto', 'uWebSockets.js or node:http'),
  allowOrigin: option('ORIGIN,…', listOf(allowedOrigin), [], 'Web origins that may call, besides loopback'),
  allowHost: option('NAME,…', listOf(allowedHost), [], 'Host names to answer to, besides loopback'),
  anonymous: option(
    'RIGHT,…',
    optional(rights),
    undefined,
    'Rights without a token, or none (basic on loopback, else none)',
  ),
  publicUrl: option('URL', baseAddress, '', 'Where others reach this server; lets clients sign in with OAuth'),
  oauthIssuer: option('URL', webAddress, '', 'Take JWTs from this provider, and issue no OAuth tokens'),
  oauthAudience: option('AUDIENCE,…', listOf(nonEmpty), [], "The aud of that provider's JWTs (the public URL)"),
  privileged: option(undefined, onOrOff, false, 'Switch the admin right on'),
  shell: option(undefined, onOrOff, false, 'Switch the shell right on'),
  shellProgram: option('bash|xonsh', nonEmpty, 'bash', 'The shell, by name or path'),
  filesystemRoot: option('FOLDER', folder, '', 'Where the shell and the file tools work (the start directory)'),
  allowAllPaths: option(undefined, onOrOff, false, 'Let them work anywhere'),
  sandbox: option('auto|require|off', oneOf(['auto', 'require', 'off']), 'auto', 'bubblewrap around the shell'),
  shellWritable: option('PATH,…', commaListOf(folder), [], 'More paths that the sandboxed shell may write'),
  shellEnv: option('NAME,…', listOf(nonEmpty), [], 'More variables for the shell; * is a wildcard'),
  shellNetwork: option(undefined, onOrOff, false, 'Give the sandboxed shell the network'),
  shellAllowHost: option('HOST,…', listOf(reachableHost), [], 'Hosts that the sandboxed shell may reach'),
  shellBlock: option('COMMAND,…', commaListOf(nonEmpty), [], 'More commands to refuse, such as "git push"'),
  shellUnblock: option('RULE,…', listOf(oneOf([...RULE_NAMES, 'all'])), [], 'Rules of the blocklist to lift, or all'),
  dataDir: option('FOLDER', folder, '', 'Where tools, tokens, runs and the rest are kept (~/.local/share/pinion)'),
  databaseUrl: option('URL', databaseAddress, '', 'Keep what instances share in this PostgreSQL database'),
  runtime: option('wasm|tcl', runtime, 'wasm', "The sandbox, or the system's tclsh"),
  listTools: option('minimal|default|all', oneOf(LISTINGS), 'default', 'What tools/list shows'),
  maxResultKb: option('N', integer(0, 262_144), 0, 'A larger result comes as a preview and an id; 0 is off'),
  maxNameLength: option('N', integer(16, 128), 64, 'Longest name in tools/list; longer ones are shortened'),
  auditLog: option('FILE|-', fileOrStderr, '', 'Log every call as a JSON line; - is stderr'),
  auditArguments: option(undefined, onOrOff, false, "Add each call's arguments to the audit log"),
  rateLimit: option(
    'N',
    optional(integer(0, 10_000_000)),
    undefined,
    'Requests a second for each credential; 0 is any (0 on loopback, else 1000)',
  ),
  maxConcurrent: option('N', integer(1, 1_000_000), 4096, 'Running calls for each credential'),
  drainS: option('N', integer(0, 3600), 25, 'Seconds that running calls get after SIGTERM'),
  maxMemoryMb: option('N', integer(64, 1_048_576), 1024, 'All that is held for callers'),
  maxMessageMb: option('N', integer(1, 256), 16, 'Largest request'),
  tclTimeoutMs: option('N', integer(1, MAX_TIMEOUT_MS), 30_000, 'Time limit of a script that names none'),
  tclMemoryMb: option('N', integer(4, 1024), 128, 'Memory limit of a script'),
  tclOutputKb: option('N', integer(1, 65_536), 4096, 'Limit on what a script prints and returns'),
  tclWorkers: option('N', integer(1, 256), 8, 'Workers for long scripts that a credential uses at once'),
  tclQueue: option('N', integer(0, 100_000), 4096, 'Scripts of a credential that may wait for a worker'),
  tclCalls: option('N', integer(0, 10_000_000), 10_000, 'Tool calls by a script and all that it calls'),
  tclSessions: option('N', integer(1, 10_000), 64, 'Named script sessions for each credential'),
  tclSessionIdleS: option('N', integer(1, 2_000_000), 1800, 'Seconds after which an unused script session ends'),
  tclSessionsMb: option('N', integer(1, 65_536), 512, 'What all script sessions may hold together'),
  maxRuns: option('N', integer(1, 10_000_000), 10_000, 'Unfinished runs for each credential'),
  runJournalMb: option('N', integer(1, 256), 64, "Limit on one run's journal"),
  runsDiskMb: option('N', integer(1, 16_777_216), 1024, "What a credential's runs may take of the disk"),
  runKeepDays: option('N', integer(1, 3650), 7, 'Days for which a run is kept after it ends'),
  shellSessions: option('N', integer(1, 1000), 16, 'Shell sessions for each credential'),
  shellIdleS: option('N', integer(1, 2_000_000), 3600, 'Seconds after which an unused shell session ends'),
  shellOutputKb: option('N', integer(1, 16_384), 64, "How much of a command's output a result holds"),
} satisfies Record<string, Option<unknown>>;

/** A setting's text, and the name of its source for an error message. */
export interface Given {
  text: string;
  source: string;
}

export type SettingName = keyof typeof OPTIONS;

/** A member of `mcpServers`, as it was written. The gateway checks it. */
export interface WrittenServer {
  id: string;
  entry: unknown;
  /** Where it was written, for messages. */
  source: string;
  /** Where its relative paths start. */
  folder: string;
}

/** The keys of the config file that hold a list of rules. They have no flag. */
export const RULE_LISTS = ['policy', 'oauthClaims', 'schedules'] as const;

export type RuleListName = (typeof RULE_LISTS)[number];

/** A member of such a list, as it was written. The feature that reads the list checks it. */
export interface WrittenRule {
  entry: unknown;
  /** Where it was written, for messages. */
  source: string;
}

export type Settings = { [Name in SettingName]: (typeof OPTIONS)[Name]['fallback'] } & {
  rules: Record<RuleListName, WrittenRule[]>;
  /** Where the settings are looked for, whether or not it exists. */
  configFile: string;
  /** Encrypts the secrets in the database. Like `PINION_TOKEN`, it has no flag and no place in the config file. */
  databaseKey: string;
  /** The config file's `mcpServers`. */
  servers: WrittenServer[];
};

export const SETTING_NAMES = Object.keys(OPTIONS) as SettingName[];

export function flagOf(name: SettingName | RuleListName): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

export function variableOf(name: SettingName): string {
  return `PINION_${flagOf(name).replaceAll('-', '_').toUpperCase()}`;
}

// Turns a host's entry for a server into Pinion's settings.
import { isAbsolute, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { hasOwnAuthorization } from '../../settings/format.ts';
import type { HostDialect } from './dialects.ts';
import { entriesOf, Fields, fieldOf } from './fields.ts';
import { oauthSettings } from './oauth.ts';
import { asLiteral, type EntryOrigin, HostVariables, optionalReference } from './variables.ts';

const TRANSPORTS = /^(stdio|local|remote|sse|http|streamable[-_]?http)$/i;
/** An argument, or a flag's value, that names the working folder or the one above. */
const WORKING_FOLDER = /^(--?[\w-]+=)?\.\.?\/?$/;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

interface Converted {
  settings: JsonObject;
  /** The report's notes, worded to follow the server's name. */
  notes: string[];
  /** The entry refers to the open project, and none is known. */
  lacksProject: boolean;
  /** The entry's keys that had no effect. */
  unread: string[];
  /** The keys that Pinion looked for. */
  known: string[];
}

/** Zed's older files have `"command": {"path": …, "args": …}`, and opencode has the arguments in `command`. */
function flattened(entry: JsonObject): JsonObject {
  if (Array.isArray(entry.command) && entry.args === undefined) {
    const words = new Fields(entry).list('command') ?? [];
    return { ...entry, command: words[0], args: words.slice(1) };
  }
  if (!isObject(entry.command)) return entry;
  const { path, ...rest } = entry.command;
  return { ...entry, ...rest, command: path };
}

/** TOML's parser gives whole numbers exactly, but `1.10` as 1.1. */
function refuseFractions(entry: JsonObject): void {
  for (const key of ['args', 'env', 'http_headers']) {
    if (Object.values(fieldOf(entry, key) ?? {}).some((value) => typeof value === 'number')) {
      throw new Error(`a number in "${key}" would lose digits. Put it in quotes`);
    }
  }
}

/** Codex's `env_vars`: each is a name, or `{ name, source }`. */
function passedOnNames(fields: Fields): string[] {
  return [fields.take('env_vars') ?? []].flat().map((item) => {
    const name = isObject(item) ? item.name : item;
    if (typeof name !== 'string' || !/^[A-Za-z_]\w*$/.test(name))
      throw new Error('"env_vars" must list variables\' names');
    if (fieldOf(item, 'source') === 'remote') throw new Error(`it takes ${name} from another machine. Put it in "env"`);
    return name;
  });
}

/** Where the host has no references, its text must not become one beside those that Pinion adds. */
function besideReferences(own: string[][], passedOn: string[][], { dialect }: EntryOrigin): Record<string, string> {
  const isPlain = dialect.references === undefined && passedOn.length > 0;
  return Object.fromEntries(own.map(([name, value = '']) => [name, isPlain ? asLiteral(value) : value]));
}

/** A host starts a user's own server in the open project, so `.` there must not become the home folder. */
function workingFolder(fields: Fields, args: string[], variables: HostVariables, origin: EntryOrigin): string {
  const written = fields.text('cwd');
  const cwd = variables.inPath(written ?? '.');
  if (cwd.startsWith('$')) return cwd;
  const isOpenProject = origin.hasNoProject && [written ?? '', ...args].some((word) => WORKING_FOLDER.test(word));
  const folder = isOpenProject && !isAbsolute(cwd) ? variables.project() : origin.workspace;
  return folder.startsWith('$') ? `${folder}/${cwd}` : resolve(folder, cwd);
}

function processSettings(command: string, fields: Fields, variables: HostVariables, origin: EntryOrigin): JsonObject {
  const { dialect } = origin;
  const envFile = fields.text('envFile');
  const fromFile = envFile ? parseEnv(variables.readFile(envFile)) : {};
  const passedOn = passedOnNames(fields).map((name) => [name, optionalReference(name)]);
  const own = [...fields.pairs('env'), ...fields.pairs('environment')].map(([name, value]) => {
    const isAppended = name === 'PATH' && dialect.appendsPath;
    return [name, `${isAppended ? `\${PATH}:` : ''}${variables.inVariable(value)}`];
  });
  const inArgument = (text: string): string =>
    dialect.hasTildeInArguments ? variables.inPath(text) : variables.inWord(text);
  const args = fields.list('args');
  return {
    command: variables.inPath(command),
    args: args?.map(inArgument),
    env: { ...fromFile, ...Object.fromEntries(passedOn), ...besideReferences(own, passedOn, origin) },
    cwd: workingFolder(fields, args ?? [], variables, origin),
    references: dialect.references ?? (passedOn.length > 0 ? 'values' : undefined),
  };
}

function remoteSettings(
  url: string | undefined,
  fields: Fields,
  variables: HostVariables,
  origin: EntryOrigin,
): JsonObject {
  const written = [...fields.pairs('headers'), ...fields.pairs('http_headers')];
  const own = written.map(([name, value]) => [name, variables.inValue(value)]);
  const passedOn = fields.pairs('env_http_headers').map(([name, variable]) => [name, optionalReference(variable)]);
  const tokenVariable = fields.text('bearer_token_env_var');
  if (tokenVariable) passedOn.push(['Authorization', `Bearer \${${tokenVariable}}`]);
  const headers = { ...besideReferences(own, passedOn, origin), ...Object.fromEntries(passedOn) };
  const target = { url: url && variables.inWord(url), headers };
  return {
    ...target,
    oauth: hasOwnAuthorization(target) ? undefined : oauthSettings(fields, variables),
    references: origin.dialect.references ?? (passedOn.length > 0 ? 'values' : undefined),
  };
}

function targetSettings(fields: Fields, variables: HostVariables, origin: EntryOrigin): JsonObject {
  const type = fields.text('type') ?? fields.text('transport');
  if (type !== undefined && !TRANSPORTS.test(type)) {
    throw new Error(`its type is ${JSON.stringify(type)}, and Pinion speaks only stdio, http and sse`);
  }
  const command = fields.text('command');
  const url = fields.text('httpUrl') ?? fields.text('url') ?? fields.text('serverUrl');
  const openapi = fields.text('openapi');
  if (command && openapi) throw new Error('it has both a command and openapi. Keep one');
  if (openapi) {
    const description = /^https?:/i.test(openapi) ? variables.inWord(openapi) : variables.fullPath(openapi);
    return { ...remoteSettings(url, fields, variables, origin), openapi: description };
  }
  if (command && url) throw new Error('it has both a command and a url. Keep one');
  if (command) return processSettings(command, fields, variables, origin);
  if (url) return remoteSettings(url, fields, variables, origin);
  const isExtension = fields.take('settings') !== undefined;
  if (isExtension) throw new Error('an extension of Zed runs it. Give its command to pinion mcp add');
  throw new Error('it needs either a command or a url');
}

/** Gemini CLI also takes `name(arguments)` for that name. GitHub Copilot's list is `tools`. */
function allowedByHost(fields: Fields, entry: JsonObject, dialect: HostDialect, notes: string[]): string[] | undefined {
  const listed = fields.list('includeTools') ?? fields.list('enabled_tools');
  const names = (listed ?? (Array.isArray(entry.tools) ? fields.list('tools') : undefined))?.map((name) =>
    name.replace(/\(.*/s, ''),
  );
  if (!dialect.allowsExactNames || !names?.some((name) => name.includes('*'))) return names;
  notes.push('allows a tool with * in its name. As in its host, that is no wildcard, and allows nothing.');
  return names.filter((name) => !name.includes('*'));
}

function toolSettings(fields: Fields, hostsAllow: string[] | undefined): JsonObject {
  const denied = ['deny', 'disabledTools', 'excludeTools'].flatMap((key) => fields.lists(key));
  // To a host, an empty list allows no tool. To Pinion, it allows all.
  if (hostsAllow?.length === 0) denied.push('*');
  return { allow: hostsAllow ?? fields.list('allow'), deny: denied.length > 0 ? denied : undefined };
}

/** A value of the wrong form is passed on, for the schema to refuse. */
function confineSetting(fields: Fields, variables: HostVariables): unknown {
  const given = fields.take('confine');
  if (typeof given === 'boolean') return given ? {} : undefined;
  if (!isObject(given)) return given;
  const fullPath = (path: unknown): unknown => (typeof path === 'string' && path ? variables.fullPath(path) : path);
  const lists = ['read', 'write'].filter((key) => Array.isArray(given[key]));
  return { ...given, ...Object.fromEntries(lists.map((key) => [key, (given[key] as unknown[]).map(fullPath)])) };
}

function timeoutMs(fields: Fields, entry: JsonObject, { dialect }: EntryOrigin, notes: string[]): number | undefined {
  const fitted = (ms: number): number => Math.min(Math.ceil(ms), MAX_TIMEOUT_MS);
  const own = fields.number('timeout_ms');
  if (own !== undefined) return own;
  const seconds = fields.number('tool_timeout_sec');
  if (seconds !== undefined) return fitted(seconds * 1000);
  // opencode may give a timeout for each stage.
  const stages = isObject(entry.timeout) && fields.within('timeout', new Fields(fields.take('timeout') as JsonObject));
  const timeout = stages ? stages.number('execution') : fields.number('timeout');
  if (timeout === undefined) return undefined;
  if (dialect.timeoutUnitMs || timeout >= 1000) return fitted(timeout * (dialect.timeoutUnitMs ?? 1));
  notes.push(`has a "timeout" that is not honoured, since ${timeout} may be seconds. Write "timeout_ms".`);
  return undefined;
}

/** Throws the rest of a sentence if the entry cannot be a server. */
export function convertEntry(name: string, entry: unknown, origin: EntryOrigin): Converted {
  if (!isObject(entry)) throw new Error('it must be an object, with a command or a url');
  if (origin.dialect.isToml) refuseFractions(entry);
  const fields = new Fields(flattened(entry));
  const notes: string[] = [];
  const variables = new HostVariables(origin, (note) => notes.push(note));
  const switchedOff = [fields.flag('disabled') === true, fields.flag('enabled') === false];
  const settings = {
    name: fields.text('name') ?? name,
    ...targetSettings(fields, variables, origin),
    ...toolSettings(fields, allowedByHost(fields, entry, origin.dialect, notes)),
    description: fields.text('description'),
    prefix: fields.text('prefix'),
    era: fields.text('era'),
    scope: fields.text('scope'),
    confine: confineSetting(fields, variables),
    pin: fields.flag('pin'),
    auto_start: fields.flag('auto_start'),
    idle_s: fields.number('idle_s'),
    max_retries: fields.number('max_retries'),
    timeout_ms: timeoutMs(fields, entry, origin, notes),
    disabled: switchedOff.includes(true) || undefined,
  };
  const unset = entriesOf(fieldOf(entry, 'env')).filter(([, value]) => value === null);
  for (const [variable] of unset) notes.push(`has null for ${variable}, which is skipped. It unsets nothing.`);
  // Zed's older files give every server with a command the source "custom".
  if (fieldOf(entry, 'source') === 'custom') fields.take('source');
  return {
    settings,
    notes: [...new Set(notes)],
    lacksProject: variables.lacksProject,
    unread: fields.unread,
    known: fields.known,
  };
}

// Turns a host's entry for a server into Pinion's settings.
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { JsonObject } from '../../base/json.ts';
import { isObject } from '../../base/json.ts';
import { hasOwnAuthorization } from '../format.ts';
import { entriesOf, Fields, fieldOf } from './fields.ts';
import { oauthSettings } from './oauth.ts';
import { type Origin, Variables } from './variables.ts';

const TRANSPORTS = /^(stdio|local|remote|sse|http|streamable[-_]?http)$/i;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface Converted {
  settings: JsonObject;
  /** Each is the rest of a sentence that begins with the server's name. */
  notes: string[];
  /** The entry's keys that had no effect. */
  unread: string[];
  /** The keys that would have had one. */
  known: string[];
}

const optionalReference = (variable: string): string => `\${${variable}:-}`;

/** Zed's older files have `"command": {"path": …, "args": …}`. */
function flattened(entry: JsonObject): JsonObject {
  if (!isObject(entry.command)) return entry;
  const { path, ...rest } = entry.command;
  return { ...entry, ...rest, command: path };
}

function processSettings(command: string, fields: Fields, variables: Variables, origin: Origin): JsonObject {
  const { dialect, workspace } = origin;
  const envFile = fields.text('envFile');
  const fromFile = envFile ? parseEnv(variables.readFile(envFile)) : {};
  const passedOn = (fields.list('env_vars') ?? []).map((name) => [name, optionalReference(name)]);
  const own = fields.pairs('env').map(([name, value]) => {
    const isAppended = name === 'PATH' && dialect.appendsPath;
    return [name, `${isAppended ? `\${PATH}:` : ''}${variables.inValue(value)}`];
  });
  const inArgument = (text: string): string =>
    dialect.hasTildeInArguments ? variables.inPath(text) : variables.inWord(text);
  const cwd = variables.inPath(fields.text('cwd') ?? '.');
  return {
    command: variables.inPath(command),
    args: fields.list('args')?.map(inArgument),
    env: { ...fromFile, ...Object.fromEntries([...passedOn, ...own]) },
    cwd: cwd.startsWith('$') ? cwd : resolve(workspace, cwd),
    references: dialect.references ?? (passedOn.length > 0 ? 'values' : undefined),
  };
}

function remoteSettings(url: string, fields: Fields, variables: Variables, origin: Origin): JsonObject {
  const { dialect, workspace } = origin;
  const written = [...fields.pairs('headers'), ...fields.pairs('http_headers')];
  const own = written.map(([name, value]) => [name, variables.inValue(value)]);
  const passedOn = fields.pairs('env_http_headers').map(([name, variable]) => [name, optionalReference(variable)]);
  const tokenVariable = fields.text('bearer_token_env_var');
  if (tokenVariable) passedOn.push(['Authorization', `Bearer \${${tokenVariable}}`]);
  const target = { url: variables.inWord(url), headers: Object.fromEntries([...own, ...passedOn]) };
  return {
    ...target,
    oauth: hasOwnAuthorization(target) ? undefined : oauthSettings(fields, variables, workspace),
    references: dialect.references ?? (passedOn.length > 0 ? 'values' : undefined),
  };
}

function targetSettings(fields: Fields, variables: Variables, origin: Origin): JsonObject {
  const type = fields.text('type') ?? fields.text('transport');
  if (type !== undefined && !TRANSPORTS.test(type)) {
    throw new Error(`its type is ${JSON.stringify(type)}, and Pinion speaks only stdio, http and sse`);
  }
  const command = fields.text('command');
  const url = fields.text('httpUrl') ?? fields.text('url') ?? fields.text('serverUrl');
  if (command && url) throw new Error('it has both a command and a url. Keep one');
  if (command) return processSettings(command, fields, variables, origin);
  if (url) return remoteSettings(url, fields, variables, origin);
  const isExtension = fields.take('settings') !== undefined;
  if (isExtension) throw new Error('an extension of Zed runs it. Give its command to pinion mcp add');
  throw new Error('it needs either a command or a url');
}

function toolSettings(fields: Fields): JsonObject {
  const hostsAllow = fields.list('includeTools') ?? fields.list('enabled_tools');
  const denied = ['deny', 'disabledTools', 'excludeTools'].flatMap((key) => fields.list(key) ?? []);
  // To a host, an empty list allows no tool. To Pinion, it allows all.
  if (hostsAllow?.length === 0) denied.push('*');
  return { allow: hostsAllow ?? fields.list('allow'), deny: denied.length > 0 ? denied : undefined };
}

/** Whatever is not of the right form is passed on, for the schema to refuse. */
function confineSetting(fields: Fields, variables: Variables, { workspace }: Origin): unknown {
  const given = fields.take('confine');
  if (typeof given === 'boolean') return given ? {} : undefined;
  if (!isObject(given)) return given;
  const fullPath = (written: unknown): unknown => {
    if (typeof written !== 'string' || written === '') return written;
    const path = variables.inPath(written);
    return path.startsWith('$') ? path : resolve(workspace, path);
  };
  const lists = ['read', 'write'].filter((key) => Array.isArray(given[key]));
  return { ...given, ...Object.fromEntries(lists.map((key) => [key, (given[key] as unknown[]).map(fullPath)])) };
}

function timeoutMs(fields: Fields, { dialect }: Origin, notes: string[]): number | undefined {
  const fitted = (ms: number): number => Math.min(Math.ceil(ms), MAX_TIMEOUT_MS);
  const own = fields.number('timeout_ms');
  if (own !== undefined) return own;
  const seconds = fields.number('tool_timeout_sec');
  if (seconds !== undefined) return fitted(seconds * 1000);
  const timeout = fields.number('timeout');
  if (timeout === undefined) return undefined;
  if (dialect.timeoutUnitMs || timeout >= 1000) return fitted(timeout * (dialect.timeoutUnitMs ?? 1));
  notes.push(`has a "timeout" that is not honoured, since ${timeout} may be seconds. Write "timeout_ms".`);
  return undefined;
}

/** Throws the rest of a sentence if the entry cannot be a server. */
export function convertEntry(name: string, entry: unknown, origin: Origin): Converted {
  if (!isObject(entry)) throw new Error('it must be an object, with a command or a url');
  const fields = new Fields(flattened(entry));
  const notes: string[] = [];
  const variables = new Variables(origin, (note) => notes.push(note));
  const switchedOff = [fields.flag('disabled') === true, fields.flag('enabled') === false];
  const settings = {
    name: fields.text('name') ?? name,
    ...targetSettings(fields, variables, origin),
    ...toolSettings(fields),
    description: fields.text('description'),
    prefix: fields.text('prefix'),
    era: fields.text('era'),
    scope: fields.text('scope'),
    confine: confineSetting(fields, variables, origin),
    pin: fields.flag('pin'),
    auto_start: fields.flag('auto_start'),
    idle_s: fields.number('idle_s'),
    max_retries: fields.number('max_retries'),
    timeout_ms: timeoutMs(fields, origin, notes),
    disabled: switchedOff.includes(true) || undefined,
  };
  const unset = entriesOf(fieldOf(entry, 'env')).filter(([, value]) => value === null);
  for (const [variable] of unset) notes.push(`has null for ${variable}, which is skipped. It unsets nothing.`);
  // Zed's older files say this of every server that has a command.
  if (fieldOf(entry, 'source') === 'custom') fields.take('source');
  return {
    settings,
    notes: [...new Set(notes)],
    unread: fields.unread,
    known: [...fields.known, ...fields.knownWithin],
  };
}

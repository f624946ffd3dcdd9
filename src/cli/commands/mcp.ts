import { statSync } from 'node:fs';
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { Flags } from '../../config/settings.ts';
import { folder } from '../../config/values.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import { FOR_EVERY_PINION } from '../../gateway/admin/everywhere.ts';
import type { Operation } from '../../gateway/admin/management.ts';
import { type McpCommand, runMcpCommand } from '../../gateway/admin/tools.ts';
import { askServers } from '../ask-servers.ts';
import { type Invocation, print, printJson, withApp } from '../command.ts';

function workingFolder(given: Flags[string]): string {
  const path = folder(String(given || '.'));
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new UserError(`--cwd must be a folder, and ${path} is not one.`);
}

/** Reads a repeated flag such as `--env` or `--header`. `form` shows the right syntax in the error. */
function parsePairs(given: Flags[string], flag: string, form: string): JsonObject | undefined {
  const pattern = flag === 'header' ? /^([\w-]+)\s*[:=]\s*(.*)$/s : /^([^=]+)=(.*)$/s;
  const split = (text: string): string[] => {
    const [, name, value] = pattern.exec(text) ?? [];
    if (name === undefined) throw new UserError(`--${flag} must be like ${form}.`);
    return [name, value as string];
  };
  return given ? Object.fromEntries((given as string[]).map(split)) : undefined;
}

const parseList = (given: Flags[string], separator: RegExp = /,/): string[] | undefined =>
  (given as string[] | undefined)?.flatMap((each) => each.split(separator));

function confineFromFlags(flags: Flags): JsonObject | undefined {
  const stray = ['read', 'write', 'reach'].find((flag) => flags[flag] !== undefined);
  if (!flags.confine && stray) throw new UserError(`--${stray} is for a confined server. Add --confine.`);
  if (!flags.confine) return undefined;
  const paths = (flag: string): string[] | undefined =>
    (flags[flag] as string[] | undefined)?.map((path) => path && folder(path));
  return { read: paths('read'), write: paths('write'), hosts: parseList(flags.reach) };
}

function oauthFromFlags(flags: Flags): JsonObject | undefined {
  const keyFile = flags['oauth-key-file'];
  const given = Object.entries({
    client_id: flags['oauth-client-id'],
    client_secret: flags['oauth-client-secret'],
    private_key_file: keyFile && folder(String(keyFile)),
    key_id: flags['oauth-key-id'],
    client_metadata_url: flags['oauth-client-metadata-url'],
    grant: flags['oauth-grant'],
    scopes: parseList(flags['oauth-scope'], /[ ,]+/),
    issuer: flags['oauth-client-issuer'],
    redirect_uri: flags['oauth-redirect-uri'],
    authorization_endpoint: flags['oauth-authorization-endpoint'],
    token_endpoint: flags['oauth-token-endpoint'],
    revocation_endpoint: flags['oauth-revocation-endpoint'],
    authorization_params: parsePairs(flags['oauth-authorization-param'], 'oauth-authorization-param', 'NAME=VALUE'),
    resource: flags['oauth-no-resource'] ? false : undefined,
  }).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

function serverFromFlags({ words: [id, name, first, ...args], flags }: Invocation): JsonObject {
  const numberFlag = (flag: string): number | undefined => {
    const value = flags[flag];
    if (value === undefined) return undefined;
    if (!/^\d+$/.test(String(value))) throw new UserError(`--${flag} must be a whole number.`);
    return Number(value);
  };
  const isUrl = /^https?:\/\//i.test(first ?? '');
  if (first === undefined && !flags.url && !flags.openapi) {
    throw new UserError('mcp add needs -- COMMAND, --url or --openapi. See pinion mcp add --help.');
  }
  const isRemote = first === undefined || isUrl;
  if (isRemote && flags.cwd !== undefined) throw new UserError('--cwd is for a command, not a URL. Leave it out.');
  return {
    id,
    name,
    description: flags.description,
    url: isUrl ? first : flags.url,
    openapi: (flags.openapi as string | undefined)?.replace(/^(?!https?:|\$).+/is, folder),
    ...(isRemote ? {} : { command: first, args, cwd: workingFolder(flags.cwd) }),
    env: parsePairs(flags.env, 'env', 'NAME=VALUE'),
    headers: parsePairs(flags.header, 'header', '"Name: value"'),
    oauth: oauthFromFlags(flags),
    prefix: flags.prefix,
    allow: parseList(flags.allow),
    deny: parseList(flags.deny),
    era: flags.era,
    scope: flags.scope,
    disabled: flags.disabled,
    confine: confineFromFlags(flags),
    pin: flags.pin,
    idle_s: numberFlag('idle-s'),
    timeout_ms: numberFlag('timeout-ms'),
    max_retries: numberFlag('max-retries'),
  };
}

/** Runs the command in this process, for when no Pinion is running on the store. */
async function runAlone(invocation: Invocation, command: McpCommand): Promise<ToolResult> {
  const result = await withApp(invocation, ({ gateway }) => runMcpCommand(gateway, command));
  if (!result.isError && FOR_EVERY_PINION.includes(command.operation)) {
    const store = invocation.settings.databaseUrl ? 'database' : 'data folder';
    await print(`No Pinion is running on this ${store}, so that lasted only for this command.`, process.stderr);
  }
  return result;
}

/** `pinion mcp OPERATION`: has a running Pinion do it, if there is one. */
export async function mcp(operation: Operation, invocation: Invocation): Promise<number> {
  const { words, flags, settings } = invocation;
  const args =
    operation === 'add'
      ? serverFromFlags(invocation)
      : { server_id: words[0], digest: words[1], detailed: flags.detailed };
  const askAll = FOR_EVERY_PINION.includes(operation);
  const answers = await askServers(settings, { operation, args }, askAll);
  const results = answers.length > 0 ? (answers as ToolResult[]) : [await runAlone(invocation, { operation, args })];
  for (const result of results) {
    if (result.isError) await print(`pinion: ${textOf(result)}`, process.stderr);
    else if (flags.json) await printJson(result.structuredContent);
    else await print(textOf(result));
  }
  return results.some(({ isError }) => isError) ? 1 : 0;
}

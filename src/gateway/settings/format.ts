// The file that holds one server. Every later release must read every format that was ever written.

import type { JsonObject } from '../../base/json.ts';
import { CALL_LIMIT_MS } from '../../client/time-limit.ts';
import { field, objectOf } from '../../core/schema.ts';
import { checkOfSchema } from '../../core/validation.ts';
import { checkRecord } from '../../store/format.ts';
import type { OAuthSettings } from './oauth.ts';

const NEWEST_FORMAT = 5;

/** What a confined server may reach, besides the system, its program and its own home. */
export interface Confine {
  read?: string[];
  write?: string[];
  hosts?: string[];
}

export interface ServerConfig {
  format: 1 | 2 | 3 | 4 | 5;
  id: string;
  name: string;
  description?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  /** The description of a REST API, as a URL or a whole path. `url` is then the API's base. */
  openapi?: string;
  headers?: Record<string, string>;
  oauth?: OAuthSettings;
  /** Where ${VAR} is expanded: in env, headers and oauth (`values`), in every setting that starts the server, or nowhere. */
  references?: 'values' | 'everywhere';
  prefix?: string;
  allow?: string[];
  deny?: string[];
  /** Which handshake to use. With `auto`, Pinion finds out. */
  era?: 'auto' | 'handshake' | 'stateless';
  /** With `credential`, each credential gets a child or a remote session of its own. */
  scope?: 'shared' | 'credential';
  /** Never stored. The name of its homes and its pin in the data folder, if another server has those of its id. */
  dataName?: string;
  /** Never stored. Set for one credential's child: the name of its home. */
  instance?: string;
  /** Never stored. Set for one credential's child: the id of its caller. */
  caller?: string;
  /** A disabled server never starts, and nothing of it is offered. */
  disabled?: boolean;
  confine?: Confine;
  /** A tool that differs from what was first recorded is withheld until it is accepted. */
  pin?: boolean;
  auto_start?: boolean;
  idle_s?: number;
  timeout_ms?: number;
  max_retries?: number;
  /** Settles who gets a name that two servers want. A server without it counts as the oldest. */
  added_at?: string;
}

export const DEFAULTS = { auto_start: true, idle_s: 300, max_retries: 3 } as const;

/** Settings with their defaults filled in. */
export type FullConfig = ServerConfig & Required<Pick<ServerConfig, keyof typeof DEFAULTS>>;

export const dataNameOf = ({ id, dataName }: ServerConfig): string => dataName ?? id;

const ID = /^[A-Za-z0-9]+([_-][A-Za-z0-9]+)*$/;
const MAX_ID_LENGTH = 40;

export const isServerId = (text: string): boolean => text.length <= MAX_ID_LENGTH && ID.test(text);

/** The validator would quote a regular expression for these two. */
export const inPlainWords = (problem: string): string =>
  problem
    .replace(/"id" must match pattern .*/, '"id" may hold only letters, digits, and a single - or _ between them')
    .replace(/"prefix" must match pattern .*/, '"prefix" may hold only letters, digits, - and _');

const STRINGS: JsonObject = { items: { type: 'string' } };
const NAMES: JsonObject = { type: 'array', items: { type: 'string', minLength: 1 } };
const TEXT: JsonObject = { type: 'string', minLength: 1 };
const STRING_VALUES: JsonObject = { additionalProperties: { type: 'string' } };

const OAUTH_FIELDS_OF_FORMAT_4: Record<string, JsonObject> = {
  authorization_endpoint: TEXT,
  token_endpoint: TEXT,
  revocation_endpoint: TEXT,
  authorization_params: { type: 'object', ...STRING_VALUES },
  resource: { type: 'boolean' },
};

/** What a server is given when it is added, and what its file holds. */
export const SERVER_FIELDS: Record<string, JsonObject> = {
  id: field('string', 'Its tools are mcp__ID__NAME', { pattern: ID.source, maxLength: MAX_ID_LENGTH }),
  name: { type: 'string' },
  description: { type: 'string' },
  command: field('string', 'A program that speaks stdio', { minLength: 1 }),
  args: field('array', 'Its arguments', STRINGS),
  env: field('object', 'Its variables', STRING_VALUES),
  cwd: field('string', 'Its directory'),
  url: field('string', 'In place of command: Streamable HTTP or SSE; with openapi, the base of the API'),
  openapi: field('string', "A REST API's description, as a path or a URL", { minLength: 1 }),
  headers: field('object', 'For url', STRING_VALUES),
  oauth: field('object', 'For url: how to sign in, if the server does not let clients register', {
    properties: {
      client_id: TEXT,
      client_secret: TEXT,
      private_key: TEXT,
      private_key_file: TEXT,
      key_id: TEXT,
      client_metadata_url: { type: 'string' },
      grant: { type: 'string', enum: ['authorization_code', 'client_credentials'] },
      scopes: NAMES,
      issuer: TEXT,
      redirect_uri: TEXT,
      ...OAUTH_FIELDS_OF_FORMAT_4,
    },
    additionalProperties: false,
  }),
  prefix: field('string', 'In place of mcp__ID__; may be empty', { pattern: '^[A-Za-z0-9_-]*$', maxLength: 48 }),
  allow: field('array', 'Only these tools; * is a wildcard', STRINGS),
  deny: field('array', 'Never these tools', STRINGS),
  era: field('string', 'Which kind of MCP it speaks; auto finds out', { enum: ['auto', 'handshake', 'stateless'] }),
  scope: field('string', 'credential: each gets its own child or session', { enum: ['shared', 'credential'] }),
  disabled: field('boolean', 'true: it is kept, but never started'),
  confine: field('object', 'Sandboxes the command: it reaches only these paths and hosts', {
    properties: { read: NAMES, write: NAMES, hosts: NAMES },
    additionalProperties: false,
  }),
  pin: field('boolean', 'true: a tool that changes or appears later is withheld until accepted'),
  auto_start: field('boolean', 'false: it is not started until it is called or connected'),
  idle_s: field('integer', `Stops after this long unused (${DEFAULTS.idle_s}); 0 keeps it running`, {
    minimum: 0,
    maximum: 2_000_000,
  }),
  timeout_ms: field('integer', `How long a call may be quiet (${CALL_LIMIT_MS})`, { minimum: 1, maximum: 2 ** 31 - 1 }),
  max_retries: field('integer', `Restarts in a row (${DEFAULTS.max_retries})`, { minimum: 0 }),
};

export const SERVER_SCHEMA: JsonObject = objectOf(
  { ...SERVER_FIELDS, references: { enum: ['values', 'everywhere'] }, added_at: { type: 'string' } },
  ['id', 'name'],
);

/** The oldest format that has all these settings, so that an older release neither ignores nor misreads one. */
export function formatFor(config: Partial<Record<keyof ServerConfig, unknown>>): ServerConfig['format'] {
  const { disabled, scope, confine, pin, oauth, openapi } = config;
  if (openapi !== undefined) return 5;
  if (Object.keys(oauth ?? {}).some((key) => key in OAUTH_FIELDS_OF_FORMAT_4)) return 4;
  if (oauth !== undefined) return 3;
  return disabled === true || scope === 'credential' || confine !== undefined || pin === true ? 2 : 1;
}

/** A server with an `Authorization` header, or a login in its URL, is sent that and is never signed in to. */
export function hasOwnAuthorization({ url = '', headers = {} }: Pick<ServerConfig, 'url' | 'headers'>): boolean {
  return /^\w+:\/\/[^/?#]*@/.test(url) || Object.keys(headers).some((name) => /^authorization$/i.test(name));
}

/** A REST API that is given some header or key is taken to need no sign-in, unless it has `oauth`. */
export function mayUseOAuth(config: ServerConfig): boolean {
  const { url, openapi, oauth, headers = {} } = config;
  if (url === undefined || hasOwnAuthorization(config)) return false;
  return openapi === undefined || oauth !== undefined || (Object.keys(headers).length === 0 && !url.includes('?'));
}

/** Validates the contents of a server's file. Throws if they are not valid. */
export function readServer(json: unknown, id: string): ServerConfig {
  checkRecord(json, NEWEST_FORMAT, 'a server', checkOfSchema(SERVER_SCHEMA));
  const config = json as ServerConfig;
  if (config.id !== id) throw new Error(`it holds ${config.id}, so that must be its name`);
  const hasCommand = config.command !== undefined;
  const hasUrl = (config.url ?? config.openapi) !== undefined;
  if (hasCommand === hasUrl) throw new Error('it needs either a command or a url, or openapi for a REST API');
  if (config.url !== undefined && !/^(https?:\/\/|\$\{)/i.test(config.url)) {
    const hint = /\.(json|ya?ml)$/i.test(config.url) ? ". Give a REST API's description as --openapi" : '';
    throw new Error(`its url must begin with http:// or https://${hint}`);
  }
  if (hasUrl && config.confine !== undefined) {
    throw new Error('confine is for a command, and a url runs elsewhere. Leave it out');
  }
  return config;
}

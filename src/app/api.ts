// The types of the library. They must need no other package's types.

import type { JsonObject } from '../base/json.ts';
import type { Settings } from '../config/options.ts';
import type { ToolAnnotations } from '../core/annotations.ts';
import type { LogLevel } from '../core/client.ts';
import type { ToolResult } from '../core/result.ts';
import type { ToolRight } from '../core/rights.ts';
import type { RunSummary } from '../core/run-summary.ts';
import type { OAuthSettings } from '../gateway/settings/oauth.ts';
import type { ScheduleEntry, ScheduleSummary } from '../runs/schedules/summary.ts';

export type { ScheduleEntry, ScheduleSummary };

/** The settings of the command line, in camel case: `--allow-origin` is `allowOrigin`. */
export type PinionSettings = Partial<Omit<Settings, 'configFile' | 'servers' | 'rules'>>;

/** Another MCP server, in the form that hosts use. It has a `command` or a `url`. */
export interface McpServerEntry {
  type?: string;
  command?: string;
  args?: readonly string[];
  env?: Record<string, string>;
  envFile?: string;
  cwd?: string;
  url?: string;
  /** A REST API's description, as a path or a URL. `url` is then its base. */
  openapi?: string;
  headers?: Record<string, string>;
  oauth?: Omit<OAuthSettings, 'scopes'> & { scopes?: readonly string[] };
  name?: string;
  description?: string;
  prefix?: string;
  allow?: readonly string[];
  deny?: readonly string[];
  era?: 'auto' | 'handshake' | 'stateless';
  scope?: 'shared' | 'credential';
  disabled?: boolean;
  auto_start?: boolean;
  idle_s?: number;
  timeout_ms?: number;
  max_retries?: number;
}

type OneOrMore<Value> = Value | readonly Value[];

/** Allows a call, denies it, or holds it for a person's approval. The first rule that fits a call decides. */
export interface PolicyRule {
  /** In a pattern `*` stands for any text, and a leading `!` makes an exception. */
  tool: OneOrMore<string>;
  action: 'allow' | 'deny' | 'ask';
  /** Patterns for a token's name, `anonymous`, `local`, `PINION_TOKEN` or `jwt:SUBJECT`. */
  callers?: OneOrMore<string>;
  /** A glob for each argument that must fit. */
  when?: Record<string, OneOrMore<string | number | boolean>>;
  /** The hints that the tool must have. */
  annotations?: ToolAnnotations;
  /** For `ask`: the person at the caller's own client may answer too. */
  elicit?: boolean;
  /** For `ask`: how long the call waits, up to the default of 600. In a run, the default is as long as the run lasts. */
  timeout_s?: number;
}

export interface PinionOptions extends PinionSettings {
  /** Your own tools, each made by `defineTool`. */
  tools?: readonly ToolDefinition<never>[];
  /** Other servers, by id, as in the config file. They are not stored. */
  mcpServers?: Record<string, McpServerEntry>;
  /** As in the config file. */
  policy?: readonly PolicyRule[];
  /** As in the config file: the rights and tools that a JWT's claims give. */
  oauthClaims?: readonly JsonObject[];
  /** As in the config file. They fire once Pinion has been called, or serves. */
  schedules?: readonly ScheduleEntry[];
  /** A bearer token with every right that is on. The default is the variable `PINION_TOKEN`. */
  token?: string;
  /** Encrypts the secrets in the database. The default is the variable `PINION_DATABASE_KEY`. */
  databaseKey?: string;
}

export interface Address {
  /** Such as `http://127.0.0.1:8080`. MCP is served there, and at `/mcp` under it. */
  url: string;
  /** `uWebSockets.js` or `node:http`. */
  engine: string;
}

export interface Run extends RunSummary {
  /** The end of what an unfinished run has printed. */
  output?: string;
  /** What the call gave, once the run has ended. */
  result?: ToolResult;
}

/** Calls that are stored, and go on after a restart. A method that takes an id rejects if there is no such run. */
export interface PinionRuns {
  /** Resolves once the run is stored. It may last for `timeoutMs`: a day by default, and 30 at most. */
  start(tool: string, args?: JsonObject, options?: { timeoutMs?: number }): Promise<Run>;
  get(id: string): Promise<Run>;
  /** Newest first. */
  list(): Promise<RunSummary[]>;
  /** Resolves when the run has ended, the time is up, or Pinion closes. */
  wait(id: string, timeoutMs?: number): Promise<Run>;
  cancel(id: string): Promise<Run>;
  /** Runs an ended run's script again, or a mended one. The calls that succeeded are not made again. */
  resume(id: string, script?: string): Promise<Run>;
}

/** Stored schedules. Within a handler, these need a caller with the admin right. */
export interface PinionSchedules {
  add(schedule: ScheduleEntry): Promise<ScheduleSummary>;
  list(): Promise<ScheduleSummary[]>;
  remove(id: string): Promise<void>;
}

export interface Pinion {
  readonly runs: PinionRuns;
  readonly schedules: PinionSchedules;
  /** Runs a `.js`, `.ts` or `.tcl` file, as `call` would. `args` are the script tool's others, such as `background`. */
  runFile(path: string, args?: JsonObject): Promise<ToolResult>;
  /** Serves MCP over HTTP. Port 0 takes any free one. */
  listen(address?: { port?: number; host?: string }): Promise<Address>;
  /** Serves MCP on stdin and stdout. Resolves when stdin ends. */
  serveStdio(): Promise<void>;
  /**
   * Calls any tool, with every right that is on. A tool that fails gives a result with `isError`. An unknown name, a
   * right that is off, invalid arguments or the policy's denial reject with a `CallRejected`. Within a handler, and in
   * whatever that sets off, it has only the rights of the handler's caller.
   */
  call(name: string, args?: JsonObject): Promise<ToolResult>;
  /**
   * Gives running calls `drainS` seconds, and then stops every worker, watcher, socket and child. A `call` that has
   * still not ended then rejects.
   */
  close(): Promise<void>;
}

/** What a handler knows of the call that it serves. */
export interface ToolContext {
  /** The credential, as the audit log names it. */
  readonly caller: { readonly id: string };
  /** Aborts when the call is cancelled, its token is revoked, or Pinion closes. */
  readonly signal: AbortSignal;
  /** Progress and logs reach the client only if it asked for them. */
  progress(done: number, message?: string, total?: number): void;
  log(level: LogLevel, logger: string, data: unknown): void;
  /** Like `Pinion.call`, with this caller's rights and rules. A handler may return the result. */
  call(name: string, args?: JsonObject): Promise<ToolResult>;
}

/** Text, or a whole result. One with only `structuredContent` gets that as its text too. */
export type ToolOutput = string | ToolResult | (Partial<ToolResult> & { structuredContent: unknown });

export interface ToolDefinition<Arguments = JsonObject, Schema = object> {
  /** Up to 128 letters, digits, `_`, `-` and dots. */
  name: string;
  title?: string;
  description: string;
  /** A JSON Schema of type `object`. The handler gets only arguments that fit it. */
  inputSchema?: Schema;
  outputSchema?: object;
  annotations?: ToolAnnotations;
  /** The right that a caller needs. The default is `basic`, or `admin` for a name that begins with `sbin__`. */
  right?: ToolRight;
  /** What it throws becomes a result with `isError`. */
  handler(args: Arguments, context: ToolContext): ToolOutput | PromiseLike<ToolOutput>;
}

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type RequiredKeys<Schema> = Schema extends { required: readonly (infer Key)[] } ? Key : never;

type FromProperties<Properties, Needed> = {
  -readonly [Key in keyof Properties & Needed]: FromSchema<Properties[Key]>;
} & {
  -readonly [Key in Exclude<keyof Properties, Needed>]?: FromSchema<Properties[Key]>;
};

/** The type of the values that fit a plain JSON Schema. What it cannot tell is `unknown`. */
export type FromSchema<Schema> = Schema extends { enum: readonly (infer Choice)[] }
  ? Choice
  : Schema extends { type: infer Name extends keyof Scalars }
    ? Scalars[Name]
    : Schema extends { type: 'array' }
      ? (Schema extends { items: infer Item } ? FromSchema<Item> : unknown)[]
      : Schema extends { properties: infer Properties }
        ? FromProperties<Properties, RequiredKeys<Schema>>
        : Schema extends { type: 'object' }
          ? JsonObject
          : unknown;

import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { ToolResult } from '../../core/result.ts';
import type { Right } from '../../core/rights.ts';
import { propertiesOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { Language, PlacementHint } from '../engine/job.ts';
import type { DeclaredArguments } from '../engine/language.ts';
import { MAX_TIMEOUT_MS } from '../engine/limits.ts';
import type { RunScript } from '../engine/runner.ts';
import { DEFAULT_LANGUAGE, LANGUAGES } from '../languages.ts';
import { asSourced } from '../source-text.ts';
import { checkOf, type Parameter, schemaOf } from './parameters.ts';

/** What a saved or discovered tool is made of. */
export interface Definition {
  description: string;
  /** Tcl, if there is none. */
  language?: Language;
  script: string;
  /** A definition has either `parameters` or `schema`. */
  parameters?: Parameter[];
  schema?: JsonObject;
  /** Arrays and objects arrive as JSON text, as they did in tcl-mcp-server. */
  json_arguments?: boolean;
  /** In place of the server's default. */
  timeout_ms?: number;
  /** The id of the caller who saved it. */
  author?: string;
}

export function checkedTimeLimit(ms: unknown): number {
  if (typeof ms === 'number' && Number.isInteger(ms) && ms >= 1 && ms <= MAX_TIMEOUT_MS) return ms;
  throw new UserError(`timeout_ms must be a whole number from 1 to ${MAX_TIMEOUT_MS}`);
}

/** A call's `timeout_ms` comes before the tool's, unless the tool has an argument of that name for its own use. */
function timeLimitOf({ timeout_ms: given }: JsonObject, declared: DeclaredArguments, own?: number): number | undefined {
  if (given === undefined || declared.some(([name]) => name === 'timeout_ms')) return own;
  // Tcl and the command line give an argument that no schema describes as text.
  return checkedTimeLimit(typeof given === 'string' ? Number(given) : given);
}

export async function runAs(caller: Caller, tool: Tool, args: JsonObject, context: CallContext): Promise<ToolResult> {
  const work = context.child({ caller });
  try {
    return await tool.handler(args as never, work);
  } finally {
    work.cancel();
  }
}

/** A tool that runs a script. */
export function scriptTool(run: RunScript, name: string, right: Right, definition: Definition): Tool<JsonObject> {
  const { description, language = DEFAULT_LANGUAGE, parameters = [], schema, json_arguments = false } = definition;
  const inputSchema = schema ?? schemaOf(parameters);
  // A file that was written by hand may have anything here, since it was once stored unread.
  const ownLimitMs =
    Number(definition.timeout_ms) >= 1 ? Math.min(Number(definition.timeout_ms), MAX_TIMEOUT_MS) : undefined;
  const hint: PlacementHint = { slow: false };
  // Made on the first call, so that loading many tools stays cheap.
  let prepared: { script: string; declared: DeclaredArguments } | undefined;
  return {
    name,
    description,
    inputSchema,
    right,
    origin: { kind: 'script', language, script: definition.script, author: definition.author },
    check: schema ? undefined : checkOf(parameters),
    handler(args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> {
      prepared ??= { script: asSourced(definition.script), declared: propertiesOf(inputSchema) };
      const variables = LANGUAGES[language].variablesOf(args, prepared.declared, json_arguments);
      const { maySeeSource, grant, rights } = context.caller;
      // A line of a tool with grants would show a call that its caller may not see.
      const hidesSource = grant ? !rights.has('admin') : !maySeeSource;
      const timeoutMs = timeLimitOf(args, prepared.declared, ownLimitMs);
      return run({ language, script: prepared.script, variables, hint, hidesSource, timeoutMs }, context);
    },
  };
}

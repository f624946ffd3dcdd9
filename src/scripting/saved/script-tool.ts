import type { JsonObject } from '../../base/json.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { ToolResult } from '../../core/result.ts';
import type { Right } from '../../core/rights.ts';
import { propertiesOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { Language, PlacementHint } from '../engine/job.ts';
import type { DeclaredArguments } from '../engine/language.ts';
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
  const hint: PlacementHint = { slow: false };
  // Made on the first call, so that loading many tools stays cheap.
  let prepared: { script: string; declared: DeclaredArguments } | undefined;
  return {
    name,
    description,
    inputSchema,
    right,
    origin: { kind: 'script', language, script: definition.script },
    check: schema ? undefined : checkOf(parameters),
    handler(args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> {
      prepared ??= { script: asSourced(definition.script), declared: propertiesOf(inputSchema) };
      const variables = LANGUAGES[language].variablesOf(args, prepared.declared, json_arguments);
      const hidesSource = !context.caller.maySeeSource;
      return run({ language, script: prepared.script, variables, hint, hidesSource }, context);
    },
  };
}

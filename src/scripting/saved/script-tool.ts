import type { JsonObject } from '../../base/json.ts';
import type { CallContext } from '../../core/context.ts';
import type { ToolResult } from '../../core/result.ts';
import type { Right } from '../../core/rights.ts';
import { propertiesOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { PlacementHint, Variables } from '../engine/job.ts';
import type { RunScript } from '../engine/runner.ts';
import { asSourced } from '../source-text.ts';
import { toTcl } from '../tcl/commands/values.ts';
import { checkOf, type Parameter, schemaOf } from './parameters.ts';

/** What a saved or discovered tool is made of. */
export interface Definition {
  description: string;
  script: string;
  /** A definition has either `parameters` or `schema`. */
  parameters?: Parameter[];
  schema?: JsonObject;
  /** Arrays and objects arrive as JSON text, as they did in tcl-mcp-server. */
  json_arguments?: boolean;
}

function asJsonText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A tool that runs a Tcl script, with each declared argument in a variable of the same name. */
export function scriptTool(run: RunScript, name: string, right: Right, definition: Definition): Tool<JsonObject> {
  const { description, parameters = [], schema } = definition;
  const inputSchema = schema ?? schemaOf(parameters);
  const convert = definition.json_arguments ? asJsonText : toTcl;
  const hint: PlacementHint = { slow: false };
  // Made on the first call, so that loading many tools stays cheap.
  let prepared: { script: string; declared: [string, JsonObject][] } | undefined;
  return {
    name,
    description,
    inputSchema,
    right,
    origin: { kind: 'tcl', script: definition.script },
    check: schema ? undefined : checkOf(parameters),
    handler(args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> {
      prepared ??= { script: asSourced(definition.script), declared: propertiesOf(inputSchema) };
      const variables: Variables = prepared.declared.map(([variable, property]) => {
        const value = Object.hasOwn(args, variable) ? args[variable] : property.default;
        return [variable, value === undefined ? undefined : convert(value)];
      });
      return run({ language: 'tcl', script: prepared.script, variables, hint }, context);
    },
  };
}

import type { JsonObject } from '../base/json.ts';
import type { CallContext } from './context.ts';
import type { ToolResult } from './result.ts';
import type { Right } from './rights.ts';

/** How much `tools/list` shows. Each holds the ones before it. */
export const LISTINGS = ['minimal', 'default', 'all'] as const;

export type Listing = (typeof LISTINGS)[number];

/** Where a tool that is not built in comes from. */
export type Origin = { kind: 'tcl'; script: string } | { kind: 'mcp'; server: string; name: string };

export interface Tool<Arguments = never> {
  readonly name: string;
  readonly title?: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  readonly outputSchema?: JsonObject;
  readonly annotations?: {
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  };
  readonly right: Right;
  /** The shortest listing that shows it, if not `default`. An alias is in no listing and no catalog. */
  readonly listed?: Listing | 'alias';
  readonly origin?: Origin;
  /** Says what is wrong with the arguments, for a tool whose schema is too plain to be worth compiling. */
  readonly check?: Check;
  /** The arguments fit the schema. A handler that can answer at once returns no promise. */
  handler(args: Arguments, context: CallContext): ToolResult | Promise<ToolResult>;
}

export type Check = (args: JsonObject) => string | undefined;

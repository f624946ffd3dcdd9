// Pinion as a library: see docs/library.md.
import type { FromSchema, Pinion, PinionOptions, ToolDefinition } from './app/api.ts';
import { createPinion as createApp } from './app/create.ts';
import type { JsonObject } from './base/json.ts';

export type {
  Address,
  McpServerEntry,
  Pinion,
  PinionOptions,
  PinionRuns,
  PinionSchedules,
  PinionSettings,
  PolicyRule,
  Run,
  ScheduleEntry,
  ScheduleSummary,
  ToolContext,
  ToolDefinition,
  ToolOutput,
} from './app/api.ts';
export { CallRejected } from './core/errors.ts';
export type { ToolResult } from './core/result.ts';
export type { ToolRight as Right } from './core/rights.ts';
export type { RunStatus, RunSummary } from './core/run-summary.ts';

/** Makes a Pinion with the built-in tools and your own. It starts nothing until it is called or listens. */
export function createPinion(options: PinionOptions = {}): Pinion {
  return createApp(options);
}

/** Defines a tool for `createPinion`. The handler's arguments take their types from a literal `inputSchema`. */
export function defineTool<const Schema extends { type: 'object'; [keyword: string]: unknown }>(
  definition: ToolDefinition<FromSchema<Schema>, Schema> & { inputSchema: Schema },
): ToolDefinition<FromSchema<Schema>>;
/** Defines a tool whose handler declares the type of its own arguments. */
export function defineTool<Arguments = JsonObject>(definition: ToolDefinition<Arguments>): ToolDefinition<Arguments>;
export function defineTool(definition: ToolDefinition<never>): ToolDefinition<never> {
  return definition;
}

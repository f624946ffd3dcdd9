import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { ToolAnnotations } from './annotations.ts';
import type { Caller } from './caller.ts';
import type { CallContext } from './context.ts';
import type { LocatedPath } from './located-path.ts';
import type { ToolOrigin } from './origin.ts';
import type { ToolResult } from './result.ts';
import type { Right } from './rights.ts';

/** How much `tools/list` shows. Each holds the ones before it. */
export const LISTINGS = ['minimal', 'default', 'all'] as const;

export type Listing = (typeof LISTINGS)[number];

/** Says what is wrong with a call's arguments, or returns `undefined` if they are valid. */
export type Check = (args: JsonObject) => string | undefined;

/** For a tool that checks its own arguments. */
export const ACCEPT_ANY: Check = (): undefined => undefined;

export const asShownTo = (tool: Tool, caller: Caller): Tool => tool.shownTo?.(caller) ?? tool;

export interface Tool<Arguments = never> {
  /** The canonical name, which lists and the audit log show. */
  readonly name: string;
  /** A second name that calls it. The newest version of a saved tool has the name without a version. */
  readonly alias?: string;
  readonly title?: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  /** The schema as it was written, where `inputSchema` is that with its top-level choices flattened for hosts. */
  readonly composedSchema?: JsonObject;
  readonly outputSchema?: JsonObject;
  /** What `structuredContent` usually is, for signatures alone. No host is shown it, so a result may break it. */
  resultSchema?(): JsonObject | undefined;
  readonly annotations?: ToolAnnotations;
  /** The rest of another server's definition, such as `_meta` and `icons`, which is listed as it is. */
  readonly otherFields?: JsonObject;
  /** Set for a tool that is listed for hosts, but kept from models and scripts. The reason follows the tool's name. */
  readonly whyHidden?: string;
  readonly right: Right;
  /** A token's --tools that allow one of these allow this tool too. */
  readonly comesWith?: readonly string[];
  /** The shortest listing that shows it, if not `default`. */
  readonly listed?: Listing;
  readonly origin?: ToolOrigin;
  /** The tool only runs a script or passes a call on, so a journal records those calls, and this one is never in doubt. */
  readonly delegates?: boolean;
  /** A program's handler does work of its own and may call tools too. A journal records those calls under this one. */
  readonly mayCallTools?: boolean;
  /** Arguments that a built-in tool takes, though its schema leaves them out. */
  readonly unlistedArguments?: readonly string[];
  /** Set for a built-in tool, which takes `null` or `""` for an argument that is left out, and a number as text. */
  readonly isForgiving?: boolean;
  /** Its calls are long, so each is an MCP task for a client that leaves that choice to the server. */
  readonly needsTask?: boolean;
  /** Takes the place of the compiled `inputSchema`. */
  readonly check?: Check;
  /** A file tool says where its path leads, for a policy to judge. */
  locate?(args: JsonObject, context: CallContext): MaybePromise<LocatedPath>;
  /** The caller's own definition, if the tool has one for each account. */
  shownTo?(caller: Caller): Tool | undefined;
  /** For a policy, a tool whose definition is only remembered gives itself as it would run now. */
  current?(context: CallContext): MaybePromise<Tool>;
  /** Only the pipeline calls this, with valid arguments. A handler that can answer at once returns no promise. */
  handler(args: Arguments, context: CallContext): MaybePromise<ToolResult>;
}

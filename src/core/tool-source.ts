import type { Listeners } from '../base/listeners.ts';
import type { Caller } from './caller.ts';
import type { CallContext } from './context.ts';
import type { Tool } from './tool.ts';
import type { Guarded } from './tool-patterns.ts';

export interface ToolChange {
  /** New tools, and those that replace one of the same name. */
  added: Tool[];
  removed: string[];
  /** The tools were there all along and have only now been read, so clients need not be told. */
  isFirstRead: boolean;
}

/** A name is resolved to call its tool, or only to describe it. */
export type Purpose = 'call' | 'describe';

/** A tool that may exist, though its source can tell only after slow work, such as starting a program. */
export interface PendingTool extends Guarded {
  /** The name has a prefix that the source reserves. A name that is not claimed may also be another tool's local name. */
  readonly isClaimed: boolean;
  /** For each tool that the name could turn out to mean, all the names that this tool would have. */
  readonly namesByCandidate: readonly (readonly string[])[];
  /** Has the source look for the tool. Rejects if the name is claimed and the source cannot look. */
  load(context: CallContext): Promise<void>;
}

/** Has tools that come and go, and that are not read until someone needs them. */
export interface ToolSource {
  readonly changes: Listeners<[ToolChange]>;
  /** Set while its tools cannot all be read, because the system is short of descriptors or memory. */
  readonly shortage: Error | undefined;
  /** Reports any changes, and is cheap when there are none. */
  refresh(): void;
  /** From now on, reports changes as they happen. */
  watch(): void;
  /** May find one tool for less than `refresh` costs. */
  peek?(name: string): void;
  pending?(name: string, purpose: Purpose): PendingTool | undefined;
  /** What a list for this caller should wait for. Each ends within seconds, and none rejects. */
  arrivals?(caller: Caller): Promise<unknown>[];
  /** The tools that have this name where they come from, and may be called by it as a last resort. */
  byLocalName?(name: string): Tool[];
  /** Why a tool that the caller could expect is not there. */
  whyMissing(name: string, caller: Caller): string | undefined;
  /** Whether a tool of this name is kept from callers on purpose. */
  withholds?(name: string): boolean;
}

// The page's one state. The views are drawn from it, and keep no copy of any of it.
import { signal } from '@preact/signals';
import type { CallTreeView, Load, ServerView, ToolView, Viewer, WaitingCall } from '../../views.ts';
import type { Run } from '../client/outcomes.ts';
import type { Typed } from '../forms/arguments.ts';
import { type Draft, newDraft } from './draft.ts';

export interface StreamStatus {
  /** `refused` waits for another token. `offline` is tried again by itself. */
  status: 'connecting' | 'live' | 'offline' | 'refused';
  reason?: string;
}

export const state = {
  token: signal(''),
  isAskingForToken: signal(false),
  connection: signal<StreamStatus>({ status: 'connecting' }),

  // What the server says.
  viewer: signal<Viewer | undefined>(undefined),
  load: signal<Load | undefined>(undefined),
  tools: signal<ToolView[]>([]),
  /** How many tools the list has yet to get. */
  toolsLeft: signal(0),
  servers: signal<ServerView[]>([]),
  calls: signal<CallTreeView[]>([]),
  approvals: signal<WaitingCall[]>([]),

  // What the user has done.
  /** The credential under which it was done. */
  author: signal<Viewer | undefined>(undefined),
  search: signal(''),
  openTool: signal('echo'),
  /** By form. */
  typed: signal<ReadonlyMap<string, Typed>>(new Map()),
  draft: signal<Draft>(newDraft()),
  /** By the place that shows each. */
  runs: signal<ReadonlyMap<string, Run>>(new Map()),
  /** The list of calls as it was when it was paused. */
  pausedCalls: signal<CallTreeView[] | undefined>(undefined),
};

export function findTool(name: string): ToolView | undefined {
  return state.tools.value.find(({ id, alias }) => id === name || alias === name);
}

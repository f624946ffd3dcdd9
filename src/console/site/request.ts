import type { CallerCredentials } from '../../auth/credentials.ts';
import type { JsonObject } from '../../base/json.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Caller } from '../../core/caller.ts';
import type { ToolResult } from '../../core/result.ts';
import { invalidRequest } from '../../protocol/jsonrpc.ts';
import type { Store } from '../../store/store.ts';
import type { ApprovalsElsewhere } from './approvals.ts';
import type { ConsoleSources } from './sources.ts';

/** What an action of the page is given. */
export interface ActionRequest extends ConsoleSources {
  store: Store;
  credentials: CallerCredentials;
  dataDir: string;
  caller: Caller;
  isOperator: boolean;
  elsewhere: ApprovalsElsewhere;
  /** Where the browser reaches Pinion. */
  origin: string;
  /** The parameter of that name, or the empty string. */
  given(name: string): string;
}

export type PageAction = (request: ActionRequest) => MaybePromise<ToolResult>;

export const dataResult = (data: JsonObject): ToolResult => ({ content: [], structuredContent: data });

export function requireOperator({ isOperator }: ActionRequest, what: string): void {
  if (!isOperator)
    throw invalidRequest(`${what} takes PINION_TOKEN, or a stored token with the admin right and --privileged.`, 403);
}

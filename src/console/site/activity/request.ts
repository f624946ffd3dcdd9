import type { JsonObject } from '../../../base/json.ts';
import type { MaybePromise } from '../../../base/waiting.ts';
import type { CallContext } from '../../../core/context.ts';
import type { ToolResult } from '../../../core/result.ts';
import type { Schedules } from '../../../runs/schedules/schedules.ts';
import type { RunService } from '../../../runs/service.ts';
import type { Activity } from '../../../telemetry/activity/activity.ts';
import { type ActionRequest, dataResult } from '../request.ts';

export interface ActivitySources {
  activity: Activity;
  runs: { open(): Promise<RunService>; openSchedules(): Promise<Schedules> };
}

/** Each request is answered from the store, so the next may go to another instance. */
export interface ActivityRequest extends ActionRequest, ActivitySources {
  /** Ends with the request, and frees what it holds. */
  context: CallContext;
}

export type ActivityAction = (request: ActivityRequest) => MaybePromise<ToolResult>;

export const reading = (value: object): ToolResult => dataResult(value as JsonObject);

/** The index of a page's first item. */
export const offsetIn = ({ given }: ActivityRequest): number => Math.max(0, Math.trunc(Number(given('offset'))) || 0);

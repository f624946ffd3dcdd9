import { sharedNow } from '../../../base/clock.ts';
import type { ToolResult } from '../../../core/result.ts';
import { findCalls } from '../../../telemetry/history/query.ts';
import { KEPT_DAYS } from '../../../telemetry/history/record.ts';
import type { StoredCalls } from '../../activity-views.ts';
import { type ActivityRequest, reading } from './request.ts';

const PAGE_LENGTH = 50;

/** By account: its latest search. One may read for half a second, so each waits for the one before it. */
const searches: Map<string, Promise<unknown>> = new Map();

export async function storedCalls({ store, caller, context, given }: ActivityRequest): Promise<ToolResult> {
  const [tool, hours] = [given('tool').trim(), Number(given('hours'))];
  const filter = {
    failed: given('show') === 'failed' || undefined,
    caller: given('caller').trim() || undefined,
    // Someone who types into a search field means any part of the name.
    tool: tool === '' ? undefined : tool.includes('*') ? tool : `*${tool}*`,
    since: hours > 0 ? new Date(sharedNow() - Math.min(hours, 24 * KEPT_DAYS) * 3_600_000).toISOString() : undefined,
    before: given('before') || undefined,
    limit: PAGE_LENGTH,
  };
  const { name } = caller.account;
  const find = async (): Promise<StoredCalls> =>
    context.isCancelled ? { records: [], damaged: 0 } : findCalls(await store.history(), filter, caller);
  const search = Promise.resolve(searches.get(name)).then(find, find);
  searches.set(name, search);
  return reading(await search.finally(() => searches.get(name) === search && searches.delete(name)));
}

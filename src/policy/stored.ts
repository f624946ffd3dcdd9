// The approvals of calls in runs. They are stored, so any process can answer one, even while no server is up.
import { sharedNow } from '../base/clock.ts';
import { parseExact } from '../base/exact-json.ts';
import { checkRecord } from '../store/format.ts';
import type { Table } from '../store/store.ts';
import type { ApprovalView } from './question.ts';

export const RUN_APPROVALS = 'run-approvals';
const APPROVAL_ID = /^[0-9a-f]{12}$/;

export type StoredOutcome = 'approved' | 'denied' | 'expired';

/** Named by the approval's id. */
export interface StoredApproval {
  format: 1;
  run: string;
  /** A hash of the call as it was shown, with its path and its tool's definition. */
  shown: string;
  /** A hash of the settings of the server that the call goes to, if any. */
  server?: string;
  expires_at: string;
  /** Whether the run's own client may answer. */
  elicit: boolean;
  /** The `ApprovalView` as text, in which numbers keep their digits. An outcome takes its place. */
  view?: string;
  outcome?: StoredOutcome;
  by?: string;
}

export function readApproval(json: unknown): StoredApproval {
  checkRecord(json, 1, 'an approval', ({ run, shown, expires_at, view, outcome }) => {
    const isWhole = [run, shown, expires_at, outcome ?? view].every((text) => typeof text === 'string');
    if (isWhole && typeof view === 'string') JSON.parse(view);
    return isWhole ? undefined : 'it is not the whole record of an approval';
  });
  return json as StoredApproval;
}

export const isOpen = ({ outcome, expires_at }: StoredApproval): boolean =>
  outcome === undefined && Date.parse(expires_at) > sharedNow();

const views: WeakMap<StoredApproval, ApprovalView> = new WeakMap();

export function viewOf(approval: StoredApproval): ApprovalView {
  if (!views.has(approval)) views.set(approval, parseExact(approval.view as string) as ApprovalView);
  return views.get(approval) as ApprovalView;
}

/** The first outcome stands. Returns false if there was one, or no such approval. */
export async function settleStored(
  table: Table<StoredApproval>,
  id: string,
  outcome: StoredOutcome,
  by: string,
): Promise<boolean> {
  const settle = (approval: StoredApproval | undefined): StoredApproval | undefined => {
    if (approval === undefined || approval.outcome || (outcome !== 'expired' && !isOpen(approval))) return undefined;
    return { ...approval, view: undefined, outcome, by };
  };
  return APPROVAL_ID.test(id) && (await table.get(id)) !== undefined && (await table.update(id, settle)) !== undefined;
}

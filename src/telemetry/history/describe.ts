// What a record says of a call.
import type { JsonObject } from '../../base/json.ts';
import type { Reason } from '../../base/reasons.ts';
import { type Call, type CallOutcome, TOOL_CALL, UNKNOWN } from '../../core/call.ts';
import type { Caller } from '../../core/caller.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import type { CallRecord } from './record.ts';
import { shownSettings } from './subject.ts';

export type Fields = Omit<CallRecord, 'time'>;

/** What is known of a record at no cost. */
export interface Outline extends Pick<Fields, 'caller' | 'tool' | 'outcome' | 'reason' | 'run' | 'parent_tool'> {
  credential: string;
  party: string | undefined;
}

export function whose(caller: Caller | string): Pick<Outline, 'caller' | 'credential' | 'party'> {
  if (typeof caller === 'string') return { caller, credential: caller, party: undefined };
  return { caller: caller.id, credential: caller.account.name, party: caller.party };
}

/** A saved tool's own calls would show its source, or what its grants reach, to a caller who may see neither. */
function isForAdminsOnly(call: Call): boolean {
  for (let each: Call | undefined = call; each?.parent; each = each.parent) {
    const { caller, parent } = each;
    if (caller.grant || (parent.target?.origin?.kind === 'script' && !caller.maySeeSource)) return true;
  }
  return false;
}

/** A caller must not pass for one of the records that have their names in brackets. */
const asAsked = (written: string): string => (written.startsWith('(') ? `"${written}"` : written || UNKNOWN);

export function outlineOf(call: Call, outcome: CallOutcome, reason: Reason | undefined): Outline {
  const { caller, credential, party } = whose(call.caller);
  return {
    caller,
    tool: call.name === UNKNOWN ? asAsked(call.written) : call.name,
    outcome,
    reason,
    run: call.client?.run?.id,
    parent_tool: call.parent?.name,
    credential,
    party: isForAdminsOnly(call) ? undefined : party,
  };
}

export function detailsOf({ id, parent, grantedBy, method, decision }: Call): Partial<Fields> {
  return {
    id,
    parent: parent?.id,
    granted_by: grantedBy,
    method: method === TOOL_CALL ? undefined : method,
    rule: decision?.rule,
    decided_by: decision?.by,
    approval: decision?.approval,
  };
}

/** The result of an admin's tool says what has changed. That of any other is private. */
export function changeBy(call: Call, result: ToolResult): string | undefined {
  if (!call.isAdminsChange) return undefined;
  const settings = shownSettings(call.args as JsonObject).join(' ');
  return settings === '' ? textOf(result) : `(${settings}) ${textOf(result)}`;
}

import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { WaitingCall } from '../../views.ts';
import { adminToken } from '../parts/admin-token.ts';
import { RunButton } from '../parts/inputs.tsx';
import { Outcome } from '../parts/run.tsx';
import { LongText, revealed } from '../parts/text.tsx';
import { runAction } from '../state/runs.ts';
import { state } from '../state/state.ts';

const PLACE = 'approval';
/** A call that has just appeared or moved cannot be approved, or a click that was meant for another could hit it. */
const SETTLE_MS = 600;

function Buttons({ id, position }: { id: string; position: number }): JSX.Element {
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(position), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [position]);
  return (
    <p class="actions">
      <RunButton
        place={PLACE}
        class="primary"
        disabled={settledAt !== position}
        onClick={() => runAction(PLACE, 'approve', { id })}
      >
        Approve
      </RunButton>
      <RunButton place={PLACE} class="danger" onClick={() => runAction(PLACE, 'deny', { id })}>
        Deny
      </RunButton>
    </p>
  );
}

function Approval({ call, position }: { call: WaitingCall; position: number }): JSX.Element {
  const now = state.loads.value.at(-1)?.at ?? Date.now();
  const secondsLeft = Math.max(0, Math.round((Date.parse(call.expires_at) - now) / 1000));
  const timeLeft = secondsLeft < 120 ? `${secondsLeft} s` : `${Math.floor(secondsLeft / 60)} min`;
  return (
    <article class="card approval" aria-label={call.tool}>
      <h2>{revealed(call.tool)}</h2>
      <p class="faint">
        Called by <strong>{revealed(call.caller)}</strong> · {timeLeft} left
        {call.rule && ` · asked by ${call.rule}`}
        {call.isElsewhere && ' · in another process'}
      </p>
      <h3>Arguments</h3>
      <LongText text={call.arguments} draw={revealed} />
      {call.path !== undefined && (
        <>
          <h3>Its path leads to</h3>
          <LongText text={call.path} draw={revealed} />
        </>
      )}
      {call.script !== undefined && (
        <>
          <h3>{call.script_of ? <>From the saved tool {revealed(call.script_of)}</> : 'From this script'}</h3>
          <LongText text={call.script} draw={revealed} />
        </>
      )}
      {state.viewer.value?.isOperator ? (
        <Buttons id={call.id} position={position} />
      ) : (
        <p class="outcome faint">
          It waits for an operator: someone here with {adminToken()}, or <code>pinion approvals</code> on the server.
        </p>
      )}
    </article>
  );
}

export function ApprovalsTab(): JSX.Element {
  const calls = state.approvals.value;
  const isPartial = state.loads.value.at(-1)?.mayMissApprovals;
  const none = state.viewer.value?.isOperator
    ? 'No call is waiting. One appears here when a rule of the policy says to ask.'
    : `None of your calls is waiting in this process. To see and answer all calls, use ${adminToken()}, or run pinion approvals list.`;
  return (
    <section class="stack">
      {calls.length === 0 && !isPartial && <p class="card empty">{none}</p>}
      {calls.map((call, position) => (
        <Approval key={call.id} call={call} position={position} />
      ))}
      {isPartial && (
        <p class="card warn" role="status">
          Only this process’s calls are shown, as the others on its data folder could not be asked. One may be
          suspended. See <code>pinion approvals list</code>
        </p>
      )}
      <Outcome place={PLACE} />
    </section>
  );
}

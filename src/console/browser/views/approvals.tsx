import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { WaitingCall } from '../../views.ts';
import { adminToken } from '../parts/admin-token.ts';
import { RunButton } from '../parts/inputs.tsx';
import { Outcome } from '../parts/run.tsx';
import { LongText, revealed } from '../parts/text.tsx';
import { runAction } from '../state/runs.ts';
import { state } from '../state/state.ts';

const MAX_ENDED = 5;
const MAX_PREVIEW_LENGTH = 120;
/** The page knows the server's time to about a second. */
const CLOCK_MS = 1500;
/** A call that has just appeared or moved cannot be approved, or a click that was meant for another could hit it. */
const SETTLE_MS = 600;

const placeOf = (id: string): string => `approval ${id}`;

const msLeft = ({ expires_at }: WaitingCall): number => Date.parse(expires_at) - (state.load.value?.at ?? Date.now());

function timeLeft(call: WaitingCall): string {
  const seconds = Math.max(0, Math.round(msLeft(call) / 1000));
  const units = Object.entries({ days: 86_400, h: 3600, min: 60 });
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return `${Math.floor(seconds / length)} ${unit}`;
}

function Buttons({ id, position }: { id: string; position: number }): JSX.Element {
  const place = placeOf(id);
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(position), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [position]);
  return (
    <p class="actions answers">
      <RunButton
        place={place}
        class="primary"
        disabled={settledAt !== position}
        onClick={() => runAction(place, 'approve', { id })}
      >
        Approve
      </RunButton>
      <RunButton place={place} class="danger" onClick={() => runAction(place, 'deny', { id })}>
        Deny
      </RunButton>
    </p>
  );
}

export function ApprovalCard({ call, position }: { call: WaitingCall; position: number }): JSX.Element {
  return (
    <article class="card approval" aria-label={call.tool}>
      <h2>{revealed(call.tool)}</h2>
      <p class="faint">
        Called by <strong>{revealed(call.caller)}</strong> · {timeLeft(call)} left
        {call.rule && ` · held by the rule in ${call.rule}`}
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
      <Outcome place={placeOf(call.id)} />
    </article>
  );
}

/** The latest calls that have left the list while it was shown, each with what became of it. */
function EndedCalls({ waiting }: { waiting: WaitingCall[] }): JSX.Element | null {
  const last = useRef({ waiting, ended: [] as { call: WaitingCall; hasExpired: boolean }[] });
  const ids = new Set(waiting.map(({ id }) => id));
  const left = last.current.waiting.filter(({ id }) => !ids.has(id));
  const ended = [...left.map((call) => ({ call, hasExpired: msLeft(call) < CLOCK_MS })), ...last.current.ended]
    .filter(({ call }) => !ids.has(call.id))
    .slice(0, MAX_ENDED);
  last.current = { waiting, ended };
  if (ended.length === 0) return null;
  const preview = (json: string): string => {
    const line = json.slice(0, 10 * MAX_PREVIEW_LENGTH).replace(/\n */g, ' ');
    return line.length > MAX_PREVIEW_LENGTH ? `${line.slice(0, MAX_PREVIEW_LENGTH).toWellFormed()}…` : line;
  };
  return (
    <div class="card">
      <h2>No longer waiting</h2>
      <ul class="rows">
        {ended.map(({ call, hasExpired }) => (
          <li key={call.id}>
            <code>
              <strong>{revealed(call.tool)}</strong> {revealed(preview(call.arguments))}
            </code>
            {state.runs.value.has(placeOf(call.id)) ? (
              <Outcome place={placeOf(call.id)} />
            ) : (
              <p class="outcome warn" role="status">
                {hasExpired ? 'Its time ran out, so it was not made.' : 'It was answered elsewhere, or cancelled.'}
              </p>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function ApprovalsTab(): JSX.Element {
  const calls = state.approvals.value;
  const isPartial = state.load.value?.mayMissApprovals;
  const none = state.viewer.value?.isOperator
    ? 'No call is waiting. One appears here when a rule of the policy says to ask.'
    : `None of your calls is waiting in this process. To see and answer all calls, use ${adminToken()}, or run pinion approvals list.`;
  return (
    <section class="stack">
      {calls.length === 0 && !isPartial && <p class="card empty">{none}</p>}
      {calls.map((call, position) => (
        <ApprovalCard key={call.id} call={call} position={position} />
      ))}
      {isPartial && (
        <p class="card warn" role="status">
          Only this process’s calls are shown, as the others on its data folder could not be asked. One may be
          suspended. See <code>pinion approvals list</code>
        </p>
      )}
      <EndedCalls waiting={calls} />
    </section>
  );
}

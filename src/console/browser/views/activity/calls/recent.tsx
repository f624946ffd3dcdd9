import type { JSX } from 'preact';
import type { CallTreeView, CallView } from '../../../../views.ts';
import { count, duration } from '../../../parts/text.tsx';
import { state } from '../../../state/state.ts';
import { Status } from '../status.tsx';
import { dated, now } from '../times.tsx';

/** A script with more calls than this is folded until it is opened. */
const UNFOLDED_CALLS = 12;
const UNTIMED = ['refused', 'recalled', 'in doubt'];
/** Buttons whose actions pass through the policy and the audit log under a tool's kind of name. */
const ACTIONS: Map<string | undefined, string> = new Map([
  ['sbin__mcp_diff', 'Show the change'],
  ['sbin__mcp_accept', 'Accept the change'],
  ['sbin__schedule_pause', 'Pause'],
  ['sbin__schedule_resume', 'Resume'],
  ['sbin__schedule_run', 'Run now'],
]);

function lengthOf({ began, milliseconds }: CallView): number {
  return milliseconds ?? Math.max(0, now() - began);
}

/** Where a call lies within the time of its script. */
function Span({ call, root }: { call: CallView; root: CallView }): JSX.Element {
  const whole = Math.max(lengthOf(root), call.began - root.began + lengthOf(call)) || 1;
  const share = (milliseconds: number): string => `${(100 * milliseconds) / whole}%`;
  return (
    <span class="span busy" aria-hidden="true">
      <i style={{ left: share(call.began - root.began), width: share(lengthOf(call)) }} />
    </span>
  );
}

function wordsFor(outcome: string, reason: string | undefined): string {
  if (reason === undefined) return outcome === 'waiting' ? 'awaits approval' : outcome;
  return `${outcome === 'refused' ? 'refused: ' : ''}${reason.replaceAll('_', ' ')}`;
}

function Row({ call, root }: { call: CallView; root: CallTreeView }): JSX.Element {
  const outcome = call.outcome ?? (call.isHeld ? 'waiting' : 'running');
  const action = ACTIONS.get(call.name);
  return (
    <span class="call">
      <code>
        {call.name ?? '(a tool that you may not call)'}
        {action && <small> (the console’s “{action}”, not a tool)</small>}
      </code>
      {call === root ? (
        <small>
          {root.caller} · {dated(root.began)}
        </small>
      ) : (
        <Span call={call} root={root} />
      )}
      <Status of={outcome} text={wordsFor(outcome, call.reason)} />
      <span>{UNTIMED.includes(outcome) ? '' : duration(lengthOf(call))}</span>
    </span>
  );
}

function Nested({ calls = [], root }: { calls?: CallView[]; root: CallTreeView }): JSX.Element | null {
  if (calls.length === 0) return null;
  const inOrder = calls.toSorted((one, other) => one.began - other.began);
  return (
    <ol>
      {inOrder.map((call, index) => (
        <li key={index}>
          <Row call={call} root={root} />
          <Nested calls={call.calls} root={root} />
        </li>
      ))}
    </ol>
  );
}

function Tree({ root }: { root: CallTreeView }): JSX.Element {
  const nested = <Nested calls={root.calls} root={root} />;
  const direct = root.calls?.length ?? 0;
  return (
    <li>
      <Row call={root} root={root} />
      {direct > UNFOLDED_CALLS ? (
        <details>
          <summary>{count(direct, 'call')}</summary>
          {nested}
        </details>
      ) : (
        nested
      )}
      {root.omitted > 0 && <small class="omitted">{count(root.omitted, 'more call')}, not kept</small>}
    </li>
  );
}

export function RecentCalls(): JSX.Element {
  const paused = state.pausedCalls.value;
  const trees = (paused ?? state.calls.value).toSorted((one, other) => other.began - one.began);
  const whose = state.viewer.value?.rights.includes('admin') ? 'Every caller’s' : 'This credential’s';
  const togglePause = (): void => {
    state.pausedCalls.value = paused ? undefined : state.calls.value;
  };
  return (
    <section class="card">
      <div class="heading">
        <div>
          <h2>Recent calls</h2>
          <small>{whose}, in the instance that this page follows, newest first</small>
        </div>
        <button type="button" onClick={togglePause}>
          {paused ? 'Resume' : 'Pause'}
        </button>
      </div>
      {trees.length === 0 && <p class="empty">No calls since a console was first opened.</p>}
      <ol class="calls" aria-label="Recent calls">
        {trees.map((root) => (
          <Tree key={root.id} root={root} />
        ))}
      </ol>
    </section>
  );
}

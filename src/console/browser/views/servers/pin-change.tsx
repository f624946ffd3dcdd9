import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ServerDetails } from '../../../views.ts';
import { adminToken } from '../../parts/admin-token.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { LongText } from '../../parts/text.tsx';
import { dismiss, runAction } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

interface Shown {
  digest?: string;
  difference?: string;
  stamps?: unknown[];
}

const TONES: Record<string, string> = { '+': 'good', '-': 'bad' };

const CONTEXT_LINES = 2;
const MAX_CONTEXT_LENGTH = 120;

/** Leaves out what has not changed, except near a change, so that a long schema cannot push a change out of sight. */
function changesIn(difference: string): string {
  const lines = difference.split('\n');
  const isChange = (line: string): boolean => /^[+-]/.test(line);
  const shown = lines.map((line, at) => {
    if (!line.startsWith(' ')) return line;
    if (!lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(isChange)) return '  ⋯';
    return line.length > MAX_CONTEXT_LENGTH ? `${line.slice(0, MAX_CONTEXT_LENGTH).toWellFormed()}…` : line;
  });
  return shown.filter((line, at) => line !== '  ⋯' || shown[at - 1] !== line).join('\n');
}

function Difference({ difference }: { difference: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const changes = useMemo(() => changesIn(difference), [difference]);
  return (
    <>
      <LongText text={changes} draw={coloured} />
      {changes !== difference && (
        <details onToggle={(event) => setWhole(event.currentTarget.open)}>
          <summary>The whole definitions</summary>
          {isWhole && <LongText text={difference} draw={coloured} />}
        </details>
      )}
    </>
  );
}

function coloured(difference: string): JSX.Element[] {
  return difference.split('\n').map((line, index) => (
    <span key={index} class={TONES[line.charAt(0)]}>
      {`${line}\n`}
    </span>
  ));
}

/** Accepting names the digest of the change that was shown, so a later change is not accepted with it. */
export function PinChange({ id, details }: { id: string; details: ServerDetails }): JSX.Element {
  const place = `change ${id}`;
  const shown = (state.runs.value.get(place)?.result?.structuredContent ?? {}) as Shown;
  const isOld = shown.stamps?.includes(details.changeStamp) === false;
  const { digest, difference }: Shown = isOld ? {} : shown;
  const accept = async (): Promise<void> => {
    if (await runAction(place, 'accept-change', { server: id, digest })) dismiss(place);
  };
  return (
    <div class="change">
      <p class="actions">
        <strong class="warn">Withheld until accepted: {details.withheld.join(', ')}</strong>
        <RunButton place={place} onClick={() => runAction(place, 'show-change', { server: id })}>
          Show the change
        </RunButton>
      </p>
      {isOld && (
        <p class="outcome warn" role="status">
          It has changed again since you looked. Choose Show the change.
        </p>
      )}
      {!isOld && difference === undefined && <Outcome place={place} />}
      {difference !== undefined && <Difference difference={difference} />}
      {difference !== undefined && (
        <p class="actions">
          {state.viewer.value?.isOperator ? (
            <RunButton place={place} class="primary" onClick={accept}>
              Accept the change
            </RunButton>
          ) : (
            <small>
              To accept it, use {adminToken()} here, or run <code>{`pinion mcp accept ${id} ${digest}`}</code>
            </small>
          )}
        </p>
      )}
    </div>
  );
}

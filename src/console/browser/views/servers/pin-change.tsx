import type { JSX } from 'preact';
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
      {difference !== undefined && <LongText text={difference} draw={coloured} />}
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

import type { JSX } from 'preact';
import { adminToken } from '../../parts/admin-token.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { LongText } from '../../parts/text.tsx';
import { dismiss, runAction } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

const TONES: Record<string, string> = { '+': 'good', '-': 'bad' };

function coloured(difference: string): JSX.Element[] {
  return difference.split('\n').map((line, index) => (
    <span key={index} class={TONES[line.charAt(0)]}>
      {`${line}\n`}
    </span>
  ));
}

/** Accepting names the digest of the change that was shown, so a later change is not accepted with it. */
export function PinChange({ id, withheld }: { id: string; withheld: string[] }): JSX.Element {
  const place = `change ${id}`;
  const shown = state.runs.value.get(place)?.result?.structuredContent;
  const { digest, difference } = (shown ?? {}) as { digest?: string; difference?: string };
  const accept = async (): Promise<void> => {
    if (await runAction(place, 'accept-change', { server: id, digest })) dismiss(place);
  };
  return (
    <div class="change">
      <p class="actions">
        <strong class="warn">Withheld until accepted: {withheld.join(', ')}</strong>
        <RunButton place={place} onClick={() => runAction(place, 'show-change', { server: id })}>
          Show the change
        </RunButton>
      </p>
      {difference === undefined ? <Outcome place={place} /> : <LongText text={difference} draw={coloured} />}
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

import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { ServerView } from '../../../views.ts';
import type { Result } from '../../client/http.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { dismiss, runAction } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

const placeOf = ({ id }: ServerView): string => `sign in ${id}`;

/** The address is another server's word, so nothing but a web page is opened. */
function addressIn(result: Result | undefined): string | undefined {
  const { address = '' } = (result?.structuredContent ?? {}) as { address?: string };
  return /^https?:\/\//i.test(address) ? address : undefined;
}

export function SignIn({ server }: { server: ServerView }): JSX.Element {
  const { id } = server;
  const place = placeOf(server);
  const signIn = async (): Promise<void> => {
    const address = addressIn(await runAction(place, 'sign-in', { server: id }));
    if (address) open(address, '_blank', 'noreferrer');
  };
  const isNeeded = server.state === 'needs_sign_in';
  return (
    <>
      <RunButton place={place} class={isNeeded ? 'primary' : 'quiet'} aria-label={`Sign in to ${id}`} onClick={signIn}>
        Sign in
      </RunButton>
      {!isNeeded && (
        <RunButton
          place={place}
          class="quiet"
          aria-label={`Sign out of ${id}`}
          onClick={() => runAction(place, 'sign-out', { server: id })}
        >
          Sign out
        </RunButton>
      )}
    </>
  );
}

/** For a browser that has blocked the new tab. */
export function SignInLink({ server }: { server: ServerView }): JSX.Element {
  const place = placeOf(server);
  const address = addressIn(state.runs.value.get(place)?.result);
  useEffect(() => {
    if (address && server.state === 'running') dismiss(place);
  }, [server.state]);
  if (address === undefined) return <Outcome place={place} />;
  return (
    <p class="outcome faint" role="status">
      If no tab opened,{' '}
      <a href={address} target="_blank" rel="noreferrer">
        sign in at {new URL(address).host}
      </a>
      .
    </p>
  );
}

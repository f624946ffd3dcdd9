import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ServerView } from '../../../views.ts';
import { act } from '../../client/http.ts';
import type { Result } from '../../client/outcomes.ts';
import { adminToken } from '../../parts/admin-token.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { dismiss, runAction } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

const ASK_EVERY_MS = 1000;

const placeOf = ({ id }: ServerView): string => `sign in ${id}`;

const addressIn = (result: Result | undefined): string | undefined =>
  (result?.structuredContent as { address?: string } | undefined)?.address;

export function SignInButtons({ server }: { server: ServerView }): JSX.Element {
  const { id, signIn: { since, wantedScopes = [] } = {} } = server;
  const place = placeOf(server);
  const signIn = async (): Promise<void> => {
    const address = addressIn(await runAction(place, 'sign-in', { server: id }));
    if (address) open(address, '_blank', 'noreferrer');
  };
  const signOut = (): void => {
    if (server.isScoped || confirm(`Sign out of ${id}, for everyone who uses it?`)) {
      void runAction(place, 'sign-out', { server: id });
    }
  };
  const isNeeded = server.state === 'needs_sign_in' || wantedScopes.length > 0;
  return (
    <>
      {(isNeeded || since === undefined) && (
        <RunButton
          place={place}
          class={isNeeded ? 'primary' : undefined}
          aria-label={`Sign in to ${id}`}
          onClick={signIn}
        >
          Sign in
        </RunButton>
      )}
      {since !== undefined && (
        <RunButton place={place} aria-label={`Sign out of ${id}`} onClick={signOut}>
          Sign out
        </RunButton>
      )}
    </>
  );
}

function Advice({ server: { id, state, isScoped, signIn } }: { server: ServerView }): JSX.Element | null {
  if (signIn?.wantedScopes?.length) {
    return <p class="outcome warn">Sign in again, to allow it the scope {signIn.wantedScopes.join(' ')}.</p>;
  }
  if (signIn || state !== 'needs_sign_in') return null;
  return (
    <p class="outcome faint">
      To sign in, use {isScoped ? 'a token of your own' : adminToken()} here, or run <code>pinion mcp login {id}</code>
    </p>
  );
}

/** Follows a link that was handed out. Only the stored sign-in knows what became of it in the other tab. */
function Progress({ server, address }: { server: ServerView; address: string }): JSX.Element {
  const [step, setStep] = useState<'link' | 'begun' | 'over'>('link');
  useEffect(() => {
    const before = server.signIn?.since;
    const leaving = new AbortController();
    const ask = async (): Promise<void> => {
      const link = address.split('/').at(-1);
      const result = await act('sign-in-progress', { server: server.id, link }, leaving.signal).catch(() => undefined);
      if (leaving.signal.aborted) return;
      const now = result?.structuredContent as { step: typeof step; since?: string } | undefined;
      if (now?.step === 'over' && now.since && now.since !== before) return dismiss(placeOf(server));
      if (now) setStep(now.step);
      if (now?.step !== 'over') setTimeout(ask, ASK_EVERY_MS);
    };
    void ask();
    return () => leaving.abort();
  }, []);
  if (step === 'over') {
    return (
      <p class="outcome bad" role="alert">
        The sign-in failed: it was denied or refused, or took too long. Choose Sign in to try again.
      </p>
    );
  }
  return (
    <p class="outcome faint" role="status">
      Go on in the new tab.{' '}
      {step === 'link' && (
        <>
          If none opened,{' '}
          <a href={address} target="_blank" rel="noreferrer">
            open the sign-in page
          </a>
          .
        </>
      )}
    </p>
  );
}

/** What is wanted, and how it went. The link is for a browser that has blocked the new tab. */
export function SignInNotes({ server }: { server: ServerView }): JSX.Element {
  const place = placeOf(server);
  const address = addressIn(state.runs.value.get(place)?.result);
  const since = server.signIn?.since;
  // A new sign-in has used the link up.
  useEffect(() => {
    if (since !== undefined) dismiss(place);
  }, [since]);
  return (
    <>
      <Advice server={server} />
      {address === undefined ? <Outcome place={place} /> : <Progress key={address} server={server} address={address} />}
    </>
  );
}

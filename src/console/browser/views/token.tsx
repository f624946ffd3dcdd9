import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Form } from '../parts/inputs.tsx';
import { forgetToken, switchToken } from '../state/connection.ts';
import { state } from '../state/state.ts';

/** A token may be pasted with the header or the quotes that it was copied with. */
function tokenIn(pasted: string): string {
  const unquoted = (text: string): string => text.trim().replace(/^(["'])(.*)\1$/, '$2');
  return unquoted(unquoted(pasted.replace(/\p{Cf}/gu, '')).replace(/^(authorization:\s*)?bearer\s+/i, ''));
}

function setAsking(isAsking: boolean): void {
  state.isAskingForToken.value = isAsking;
}

export function TokenControls(): JSX.Element {
  const hasToken = state.token.value !== '';
  const viewer = state.viewer.value;
  return (
    <div class="actions identity">
      {viewer && (
        <small title={`Rights: ${viewer.rights.join(', ')}`}>{hasToken ? `Using ${viewer.id}` : 'No token'}</small>
      )}
      <button type="button" title="Use another token" onClick={() => setAsking(true)}>
        Token
      </button>
      {hasToken && (
        <button type="button" title="Forget this token, and your unsaved work" onClick={forgetToken}>
          Forget
        </button>
      )}
    </div>
  );
}

export function TokenDialog(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState('');
  const { status, reason } = state.connection.value;
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = (): void => {
    const token = tokenIn(input.current?.value ?? '');
    if (/[^ -~]/.test(token)) {
      setProblem('That is not a token: it has characters outside ASCII.');
      return;
    }
    // Closing gives the focus back.
    dialog.current?.close();
    switchToken(token);
  };
  const warning = problem || (status === 'refused' ? reason : '');
  return (
    <dialog ref={dialog} aria-label="Use a token" onCancel={() => setAsking(false)}>
      <Form label="Token" onSubmit={submit}>
        <h2>Use a token</h2>
        {warning && <p class="bad">{warning}</p>}
        <p class="faint">
          Paste the server's <code>PINION_TOKEN</code>, or one from <code>pinion token create</code>. It is kept until
          this tab closes. Leave it empty to use none.
        </p>
        <label>
          Bearer token <input ref={input} type="password" autocomplete="off" />
        </label>
        <p class="actions">
          <button type="submit" class="primary">
            Use it
          </button>
          <button
            type="button"
            onClick={() => {
              dialog.current?.close();
              setAsking(false);
            }}
          >
            Cancel
          </button>
        </p>
      </Form>
    </dialog>
  );
}

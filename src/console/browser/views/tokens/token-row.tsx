import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ClientView, TokenView } from '../../../token-views.ts';
import { textAt } from '../../forms/arguments.ts';
import { Form, RunButton, TextField } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { dateAndTime, revealed } from '../../parts/text.tsx';
import { switchToken } from '../../state/connection.ts';
import { bound, clearForm, typedIn } from '../../state/forms.ts';
import { dismiss, runAction } from '../../state/runs.ts';
import { askForSecret } from './secrets.tsx';

/** A revocation's outcome is shown outside the row, which goes with the token. */
export const REVOKE = 'revoke token';

interface Changing {
  onChanged(): void;
}

function RevokeButton(props: Changing & { name: string; label: string; question: string }): JSX.Element {
  const revoke = async (): Promise<void> => {
    if (!confirm(props.question)) return;
    await runAction(REVOKE, 'revoke-token', { name: props.name });
    props.onChanged();
  };
  return (
    <RunButton place={REVOKE} class="danger" aria-label={`Revoke ${props.label}`} onClick={revoke}>
      Revoke
    </RunButton>
  );
}

const formOf = ({ name }: TokenView): string => `rotate ${name}`;

function Rotation({ token, onChanged, onClose }: Changing & { token: TokenView; onClose(): void }): JSX.Element {
  const form = formOf(token);
  const close = (): void => {
    dismiss(form);
    clearForm(form);
    onClose();
  };
  const rotate = async (): Promise<void> => {
    const [grace, expires] = ['grace', 'expires'].map((key) => textAt(typedIn(form), key));
    const secret = await askForSecret(form, 'rotate-token', { name: token.name, grace, expires });
    if (secret === undefined) return;
    close();
    if (token.isOwn) switchToken(secret);
    else onChanged();
  };
  return (
    <Form label={`Rotate ${token.name}`} place={form} onSubmit={rotate}>
      <p class="faint">It gets a new secret, and keeps its rights, sign-ins, runs and schedules.</p>
      <div class="pairs">
        <TextField
          label="Grace"
          hint="How long the old secret works, such as 1h"
          placeholder="none"
          {...bound(form, 'grace')}
        />
        <TextField
          label="New lifetime"
          hint="Such as 30d"
          placeholder="as it is"
          required={token.isExpired}
          {...bound(form, 'expires')}
        />
      </div>
      <p class="actions">
        <RunButton place={form} class="primary">
          Make a new secret
        </RunButton>
        <button type="button" onClick={close}>
          Cancel
        </button>
      </p>
      <Outcome place={form} />
    </Form>
  );
}

export function TokenRow({ token, onChanged }: Changing & { token: TokenView }): JSX.Element {
  const { name, rights, tools, created_at, expires_at, rotated_at, old_ends_at, isExpired, isOwn } = token;
  const [isRotating, setRotating] = useState(typedIn(formOf(token)).isUnsent === true);
  const facts = [
    rotated_at ? `rotated ${dateAndTime(rotated_at)}` : created_at && `made ${dateAndTime(created_at)}`,
    !isExpired && (expires_at ? `expires ${dateAndTime(expires_at)}` : 'never expires'),
    old_ends_at && Date.parse(old_ends_at) > Date.now() && `its old secret works until ${dateAndTime(old_ends_at)}`,
  ];
  const question = `Revoke ${name}? Its calls, runs and OAuth clients end at once, and the schedules that it added are deleted. Rotate keeps them.${isOwn ? ' This page is using it.' : ''}`;
  return (
    <li aria-label={name}>
      <div class="heading">
        <p>
          <strong>{name}</strong> {isOwn && <span class="tag">yours</span>}
          {isExpired && <span class="tag bad">expired</span>}
          <small>
            <code>{rights.join(', ')}</code>
            {tools && (
              <>
                {' '}
                · only <code>{tools.join(', ') || 'no tools'}</code>
              </>
            )}
            {facts.map((fact) => fact && ` · ${fact}`)}
          </small>
        </p>
        <div class="actions">
          <button
            type="button"
            aria-label={`Rotate ${name}`}
            aria-expanded={isRotating}
            onClick={() => setRotating(!isRotating)}
          >
            Rotate
          </button>
          <RevokeButton name={name} label={name} question={question} onChanged={onChanged} />
        </div>
      </div>
      {isRotating && <Rotation token={token} onChanged={onChanged} onClose={() => setRotating(false)} />}
    </li>
  );
}

export function ClientRow({ client, onChanged }: Changing & { client: ClientView }): JSX.Element {
  const { id, name, token, redirect_host, rights, refreshed_at } = client;
  return (
    <li class="heading">
      <p>
        <strong>{revealed(name)}</strong>
        <small>
          <code>{rights.join(', ')}</code> · at {redirect_host} · with the token {token} · refreshed{' '}
          {dateAndTime(refreshed_at)}
        </small>
      </p>
      <RevokeButton
        name={id}
        label={`the client ${id}`}
        question={`Disconnect the client at ${redirect_host}?`}
        onChanged={onChanged}
      />
    </li>
  );
}

import type { JSX } from 'preact';
import type { ServerView } from '../../../views.ts';
import type { Field } from '../../forms/fields.ts';
import { RunButton } from '../../parts/inputs.tsx';
import { count } from '../../parts/text.tsx';
import { dismiss, runTool } from '../../state/runs.ts';
import { findTool } from '../../state/state.ts';
import { Details } from './details.tsx';
import { EditButton, EditServer, isBeingEdited } from './edit-server.tsx';
import { PinChange } from './pin-change.tsx';
import { ServerOutcome } from './server-outcome.tsx';
import { SignInButtons, SignInNotes } from './sign-in.tsx';

/** A removal's outcome is shown outside the card, which goes with the server. */
export const REMOVAL = 'remove server';

const STATES: Record<string, [label: string, tone: string]> = {
  idle: ['Idle', 'faint'],
  starting: ['Starting', 'warn'],
  running: ['Running', 'good'],
  waiting: ['Waiting to restart', 'warn'],
  held: ['Disconnected', 'warn'],
  failed: ['Failed', 'bad'],
  disabled: ['Disabled', 'faint'],
  needs_sign_in: ['Needs sign-in', 'warn'],
};

const placeOf = ({ id }: ServerView): string => `server ${id}`;

interface Props {
  server: ServerView;
  /** Those of sbin__mcp_add, for a viewer who may call it. */
  fields: Field[] | undefined;
}

function Buttons({ server, fields }: Props): JSX.Element {
  const { id, state, details } = server;
  const place = placeOf(server);
  const button = (label: string, operation: string, question?: string): JSX.Element | undefined => {
    const tool = `sbin__mcp_${operation}`;
    const isRemoval = operation === 'remove';
    const onClick = (): void => {
      if (question && !confirm(question)) return;
      dismiss(place);
      void runTool(isRemoval ? REMOVAL : place, tool, { server_id: id });
    };
    return (
      findTool(tool) && (
        <RunButton
          place={place}
          class={isRemoval ? 'danger' : undefined}
          aria-label={`${label} ${id}`}
          onClick={onClick}
        >
          {label}
        </RunButton>
      )
    );
  };
  const isStored = details?.declared_in === undefined;
  return (
    <div class="actions">
      {server.signIn && state !== 'disabled' && <SignInButtons server={server} />}
      {Boolean(server.tools) && state !== 'disabled' && (
        <a class="button" href={`#tools?search=${server.prefix}`} aria-label={`Browse ${id}`}>
          Browse
        </a>
      )}
      {isStored && details && fields && !isBeingEdited(server) && (
        <EditButton server={server} fields={fields} place={place} />
      )}
      {state !== 'disabled' && button('Restart', 'restart')}
      {isStored && (state === 'disabled' ? button('Enable', 'enable') : button('Disable', 'disable'))}
      {isStored && button('Remove', 'remove', `Remove ${id}, with its settings and all that Pinion keeps for it?`)}
    </div>
  );
}

export function ServerCard({ server, fields }: Props): JSX.Element {
  const { id, name, state, tools, restarts, isScoped, isOwnInstance, signIn, details } = server;
  const [label, tone] = STATES[state] ?? [state, 'faint'];
  const facts = [
    isOwnInstance && 'your instance',
    tools !== undefined && count(tools, 'tool'),
    restarts > 0 && count(restarts, 'restart'),
    isScoped && 'each credential has its own',
    signIn?.since && (isScoped ? 'you are signed in' : 'signed in for everyone'),
    details?.pinned && 'pinned',
  ];
  return (
    <article class="card server" aria-label={id}>
      <div class="heading">
        <div>
          <h2>
            {name} {name !== id && <small>{id}</small>}
          </h2>
          <p class="faint">
            <strong class={`state ${tone}`}>{label}</strong>
            {facts.map((fact) => fact && ` · ${fact}`)}
          </p>
        </div>
        <Buttons server={server} fields={fields} />
      </div>
      {fields && isBeingEdited(server) && <EditServer server={server} fields={fields} place={placeOf(server)} />}
      <ServerOutcome place={placeOf(server)} />
      {details?.declared_in && (
        <p class="outcome faint">
          It is set in <code>{details.declared_in}</code>. Edit it there, and reload Pinion.
        </p>
      )}
      {details && details.failing.length > 0 && (
        <p class="outcome bad">
          Failing for {details.failing.join(', ')}. The last error and stderr of another credential’s instance are in
          Pinion’s log.
        </p>
      )}
      <SignInNotes server={server} />
      {details && details.withheld.length > 0 && <PinChange id={id} details={details} />}
      {details && <Details details={details} isBroken={state === 'failed' || state === 'waiting'} />}
    </article>
  );
}

import type { JSX } from 'preact';
import type { ServerView } from '../../../views.ts';
import type { Json } from '../../client/json.ts';
import { textAt } from '../../forms/arguments.ts';
import type { Field } from '../../forms/fields.ts';
import { Form, RunButton } from '../../parts/inputs.tsx';
import { clearForm, fillForm, readOrRefuse, typedIn } from '../../state/forms.ts';
import { SERVER_FORM } from '../../state/kept.ts';
import { dismiss, runAction } from '../../state/runs.ts';
import { settingsOf, typedOf } from './settings.ts';
import { SettingsFields } from './settings-fields.tsx';

interface Props {
  server: ServerView;
  fields: Field[];
  /** Where the outcome is shown. */
  place: string;
}

const formOf = ({ id }: ServerView): string => `${SERVER_FORM} ${id}`;

export const isBeingEdited = (server: ServerView): boolean => textAt(typedIn(formOf(server)), 'stamp') !== '';

export function EditButton({ server, fields, place }: Props): JSX.Element {
  const open = async (): Promise<void> => {
    const result = await runAction(place, 'open-server', { server: server.id });
    if (result === undefined) return;
    dismiss(place);
    const { settings, stamp } = result.structuredContent as { settings: Json; stamp: string };
    const typed = typedOf(fields, settings);
    fillForm(formOf(server), { ...typed, texts: { ...typed.texts, stamp, storedUrl: settings.url ?? '' } });
  };
  return (
    <RunButton place={place} aria-label={`Edit ${server.id}`} onClick={open}>
      Edit
    </RunButton>
  );
}

export function EditServer({ server, fields, place }: Props): JSX.Element {
  const form = formOf(server);
  const typed = typedIn(form);
  const save = async (): Promise<void> => {
    const settings = readOrRefuse(place, () => settingsOf(fields, typed));
    const given = { settings: JSON.stringify(settings), stamp: textAt(typed, 'stamp') };
    if (settings && (await runAction(place, 'save-server', given))) clearForm(form);
  };
  const cancel = (): void => {
    if (typed.isUnsent && !confirm(`Discard your changes to ${server.id}?`)) return;
    dismiss(place);
    clearForm(form);
  };
  const isMoved = server.signIn !== undefined && textAt(typed, 'url').trim() !== textAt(typed, 'storedUrl');
  return (
    <Form label={`Edit ${server.id}`} place={place} onSubmit={save}>
      <p class="faint">
        Secrets stay on the server. Leave a mark such as <code>[hidden 1]</code> to keep its value, or type over it.
      </p>
      <SettingsFields form={form} fields={fields} />
      {isMoved && <p class="outcome warn">A new URL ends every sign-in to this server.</p>}
      <p class="actions">
        <RunButton place={place} class="primary">
          Save
        </RunButton>
        <button type="button" onClick={cancel}>
          Cancel
        </button>
      </p>
    </Form>
  );
}

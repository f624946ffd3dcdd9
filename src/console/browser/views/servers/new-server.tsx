import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Json } from '../../client/json.ts';
import type { Field } from '../../forms/fields.ts';
import { Form, RunButton } from '../../parts/inputs.tsx';
import { clearForm, readOrRefuse, typedIn } from '../../state/forms.ts';
import { SERVER_FORM as FORM } from '../../state/kept.ts';
import { runTool } from '../../state/runs.ts';
import { state } from '../../state/state.ts';
import { ServerOutcome } from './server-outcome.tsx';
import { settingsOf } from './settings.ts';
import { SettingsFields } from './settings-fields.tsx';

function newSettings(fields: Field[]): Json {
  const settings = settingsOf(fields, typedIn(FORM));
  // The tool would replace that server, and all of its settings.
  if (state.servers.value.some(({ id }) => id === settings.id)) {
    throw new Error(`There is already a server with the id ${settings.id}. Choose another id, or Edit that server.`);
  }
  return settings;
}

export function NewServer({ fields }: { fields: Field[] }): JSX.Element {
  const [isBegun] = useState(typedIn(FORM).isUnsent === true);
  const add = async (): Promise<void> => {
    const settings = readOrRefuse(FORM, () => newSettings(fields));
    if (settings && (await runTool(FORM, 'sbin__mcp_add', settings))) clearForm(FORM);
  };
  return (
    <details class="card adding" open={isBegun}>
      <summary>Add a server</summary>
      <Form label="Add a server" place={FORM} onSubmit={add}>
        <SettingsFields form={FORM} fields={fields} />
        <p class="actions">
          <RunButton place={FORM} class="primary">
            Add
          </RunButton>
        </p>
        <ServerOutcome place={FORM} />
      </Form>
    </details>
  );
}

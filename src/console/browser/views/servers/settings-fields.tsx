import type { JSX } from 'preact';
import { textAt } from '../../forms/arguments.ts';
import { FieldView } from '../../forms/field-view.tsx';
import type { Field } from '../../forms/fields.ts';
import { Choice, TextField } from '../../parts/inputs.tsx';
import { bound, setText, typedIn } from '../../state/forms.ts';
import { isConfined, KINDS, kindOf, otherFields } from './settings.ts';

function ProgramFields({ form }: { form: string }): JSX.Element {
  const isOn = isConfined(typedIn(form));
  return (
    <>
      <TextField label="Command" hint="The program alone, such as npx" required {...bound(form, 'command')} />
      <div class="pairs">
        <TextField label="Arguments" hint="One a line, or a JSON array" rows={3} {...bound(form, 'args')} />
        <TextField label="Variables" hint="NAME=value, one a line" rows={3} {...bound(form, 'env')} />
      </div>
      <label class="check">
        <input type="checkbox" checked={isOn} onChange={() => setText(form, 'confined', isOn ? '' : 'yes')} /> Confine
        it to a sandbox
      </label>
    </>
  );
}

/** The fields of a server, new or stored. `fields` are those of sbin__mcp_add. */
export function SettingsFields({ form, fields }: { form: string; fields: Field[] }): JSX.Element {
  const typed = typedIn(form);
  const kind = kindOf(typed);
  const others = otherFields(fields, typed);
  const views = (isWanted: (field: Field) => boolean): JSX.Element[] =>
    others.filter(isWanted).map((field) => <FieldView key={field.path} form={form} field={field} />);
  const isStored = textAt(typed, 'stamp') !== '';
  return (
    <>
      <div class="pairs">
        <TextField label="Id" hint="Its tools are mcp__ID__NAME" required readOnly={isStored} {...bound(form, 'id')} />
        <TextField label="Name" hint="optional" {...bound(form, 'name')} />
      </div>
      <Choice label="Kind" options={KINDS} value={kind} onChoose={(chosen) => setText(form, 'kind', chosen)} />
      {kind === 'command' && <ProgramFields form={form} />}
      {kind === 'url' && <TextField label="URL" required {...bound(form, 'url')} />}
      {kind === 'openapi' && (
        <>
          <TextField
            label="OpenAPI description"
            hint="Its URL, or its path on Pinion’s machine"
            required
            {...bound(form, 'openapi')}
          />
          <TextField label="Base URL" hint="optional, if the description has one" {...bound(form, 'url')} />
        </>
      )}
      {kind !== 'command' && (
        <TextField label="Headers" hint="Name: value, one a line" rows={2} {...bound(form, 'headers')} />
      )}
      {views(({ name }) => name === 'confine')}
      <details>
        <summary>More settings</summary>
        {views(({ name }) => name !== 'confine')}
      </details>
    </>
  );
}

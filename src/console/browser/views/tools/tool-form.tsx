import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ToolView } from '../../../views.ts';
import { asCurl } from '../../client/mcp.ts';
import { argumentsOf } from '../../forms/arguments.ts';
import { Fields, JsonSwitch } from '../../forms/field-view.tsx';
import { fieldsOf } from '../../forms/fields.ts';
import { Form, RunButton } from '../../parts/inputs.tsx';
import { LongText } from '../../parts/text.tsx';
import { openInEditor } from '../../state/editing.ts';
import { readForm, typedIn } from '../../state/forms.ts';
import { runTool } from '../../state/runs.ts';

export const placeOf = (name: string): string => `tool ${name}`;

export function ToolForm({ tool }: { tool: ToolView }): JSX.Element {
  const place = placeOf(tool.id);
  const fields = useMemo(() => fieldsOf(tool.inputSchema), [tool]);
  const [copy, setCopy] = useState<{ heading: string; curl?: string }>();

  const call = (): void => {
    const args = readForm(place, fields);
    setCopy(undefined);
    if (args) void runTool(place, tool.id, args);
  };
  const copyAsCurl = (): void => {
    try {
      const curl = asCurl(tool.id, argumentsOf(fields, typedIn(place)));
      setCopy({ heading: 'As curl', curl });
      // A page that is neither on loopback nor on HTTPS has no clipboard.
      navigator.clipboard?.writeText(curl).then(
        () => setCopy({ heading: 'Copied', curl }),
        () => {},
      );
    } catch (error) {
      setCopy({ heading: (error as Error).message });
    }
  };
  return (
    <>
      <p class="about">{tool.description}</p>
      <Form label="Arguments" onSubmit={call}>
        <Fields form={place} fields={fields} />
        <p class="actions">
          <RunButton place={place} class="primary">
            Call
          </RunButton>
          <button type="button" onClick={copyAsCurl}>
            Copy as curl
          </button>
          {tool.savedAt !== undefined && (
            <button type="button" onClick={() => openInEditor(tool.id)}>
              Edit
            </button>
          )}
          <JsonSwitch form={place} fields={fields} />
        </p>
      </Form>
      {copy && (
        <div class="curl">
          <strong role="status">{copy.heading}</strong>
          {copy.curl && <LongText text={copy.curl} />}
        </div>
      )}
    </>
  );
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolView } from '../../../views.ts';
import { asCurl } from '../../client/mcp.ts';
import { argumentsOf, type Typed } from '../../forms/arguments.ts';
import { Fields, JsonSwitch } from '../../forms/field-view.tsx';
import type { Field } from '../../forms/fields.ts';
import { Form, RunButton } from '../../parts/inputs.tsx';
import { LongText } from '../../parts/text.tsx';
import { openInEditor } from '../../state/editing.ts';
import { readForm, typedIn } from '../../state/forms.ts';
import { runTool } from '../../state/runs.ts';

export const placeOf = (name: string): string => `tool ${name}`;

export function ToolForm({ tool, fields }: { tool: ToolView; fields: Field[] }): JSX.Element {
  const place = placeOf(tool.id);
  const typed = typedIn(place);
  const [copy, setCopy] = useState<{ of: Typed; heading: string; curl?: string }>();

  const call = (): void => {
    const args = readForm(place, fields);
    if (args) void runTool(place, tool.id, args);
  };
  const copyAsCurl = (): void => {
    try {
      const curl = asCurl(tool.id, argumentsOf(fields, typed));
      setCopy({ of: typed, heading: 'As curl', curl });
      // A page that is neither on loopback nor on HTTPS has no clipboard.
      navigator.clipboard?.writeText(curl).then(
        () => setCopy({ of: typed, heading: 'Copied', curl }),
        () => {},
      );
    } catch (error) {
      setCopy({ of: typed, heading: (error as Error).message });
    }
  };
  return (
    <>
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
      {copy?.of === typed && (
        <div class="curl">
          <strong role="status">{copy.heading}</strong>
          {copy.curl && <LongText text={copy.curl} />}
        </div>
      )}
    </>
  );
}

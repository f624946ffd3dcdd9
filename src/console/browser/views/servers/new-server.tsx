import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ToolView } from '../../../views.ts';
import type { Json } from '../../client/json.ts';
import { argumentsOf, textAt } from '../../forms/arguments.ts';
import { Fields } from '../../forms/field-view.tsx';
import { type Field, fieldsOf } from '../../forms/fields.ts';
import { Choice, Form, RunButton, TextField } from '../../parts/inputs.tsx';
import { linesOf } from '../../state/draft.ts';
import { clearForm, readOrRefuse, setText, typedIn } from '../../state/forms.ts';
import { SERVER_FORM as FORM } from '../../state/kept.ts';
import { runTool } from '../../state/runs.ts';
import { state } from '../../state/state.ts';
import { ServerOutcome } from './server-outcome.tsx';

/** Settings with fields of their own. The others get theirs from the tool's schema. */
const MAIN_SETTINGS = ['id', 'name', 'command', 'args', 'env', 'url', 'headers'];
const OTHER_KINDS_SETTINGS = { command: ['oauth'], url: ['cwd'] };

const textOf = (path: string): string => textAt(typedIn(FORM), path);
const bind = (name: string) => ({ name, value: textOf(name), onText: (text: string) => setText(FORM, name, text) });
const isConfined = (): boolean => textOf('kind') !== 'url' && textOf('confined') !== '';

/** The error gives a line's number, as its text may be a secret. */
function pairsIn(path: string, separator: string, label: string): Json | undefined {
  const pairs = linesOf(textOf(path)).map((line, index) => {
    const at = line.indexOf(separator);
    if (at < 1) throw new Error(`Line ${index + 1} of the ${label} needs a name, then "${separator}", then a value.`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function settingsOf(others: Field[]): Json {
  const id = textOf('id').trim();
  // The tool would replace that server, and all of its settings.
  if (state.servers.value.some((server) => server.id === id)) {
    throw new Error(
      `There is already a server with the id ${id}. Choose another, or replace its settings with sbin__mcp_add in Tools.`,
    );
  }
  const target =
    textOf('kind') === 'url'
      ? { url: textOf('url').trim(), headers: pairsIn('headers', ':', 'headers') }
      : { command: textOf('command').trim(), args: linesOf(textOf('args')), env: pairsIn('env', '=', 'variables') };
  return {
    id,
    name: textOf('name').trim() || id,
    ...target,
    confine: isConfined() ? {} : undefined,
    ...argumentsOf(others, typedIn(FORM)),
  };
}

export function NewServer({ tool }: { tool: ToolView }): JSX.Element {
  const fields = useMemo(() => fieldsOf(tool.inputSchema), [tool]);
  const kind = textOf('kind') === 'url' ? 'url' : 'command';
  const leftOut = [...MAIN_SETTINGS, ...OTHER_KINDS_SETTINGS[kind], 'confine'];
  const others = fields.filter(({ name }) => !leftOut.includes(name));
  const reach = fields.filter(({ name }) => name === 'confine' && isConfined());
  const add = async (): Promise<void> => {
    const settings = readOrRefuse(FORM, () => settingsOf([...others, ...reach]));
    if (settings && (await runTool(FORM, tool.id, settings))) clearForm(FORM);
  };
  return (
    <details class="card new-server">
      <summary>Add a server</summary>
      <Form label="Add a server" onSubmit={add}>
        <div class="pairs">
          <TextField label="Id" hint="Its tools are mcp__ID__NAME" required {...bind('id')} />
          <TextField label="Name" hint="optional" {...bind('name')} />
        </div>
        <Choice
          label="Kind"
          options={{ command: 'A program', url: 'A remote' }}
          value={kind}
          onChoose={bind('kind').onText}
        />
        {kind === 'url' ? (
          <>
            <TextField label="URL" required {...bind('url')} />
            <TextField label="Headers" hint="Name: value, one a line" rows={2} {...bind('headers')} />
          </>
        ) : (
          <>
            <TextField label="Command" hint="The program alone, such as npx" required {...bind('command')} />
            <div class="pairs">
              <TextField label="Arguments" hint="One a line" rows={3} {...bind('args')} />
              <TextField label="Variables" hint="NAME=value, one a line" rows={3} {...bind('env')} />
            </div>
            <label class="check">
              <input
                type="checkbox"
                checked={isConfined()}
                onChange={() => setText(FORM, 'confined', isConfined() ? '' : 'yes')}
              />{' '}
              Confine it to a sandbox
            </label>
            <Fields form={FORM} fields={reach} />
          </>
        )}
        <details>
          <summary>More settings</summary>
          <Fields form={FORM} fields={others} />
        </details>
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

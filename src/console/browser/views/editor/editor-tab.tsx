import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Fields } from '../../forms/field-view.tsx';
import { fieldsOf } from '../../forms/fields.ts';
import { Choice, Form, RunButton } from '../../parts/inputs.tsx';
import { Outcome, RunView } from '../../parts/run.tsx';
import { schemaOf } from '../../state/draft.ts';
import { chooseLanguage, isEditedSince, OPEN, openInEditor, startAfresh, TRY, tryDraft } from '../../state/editing.ts';
import { state } from '../../state/state.ts';
import { SaveForm } from './save-form.tsx';
import { ScriptEditor } from './script-editor.tsx';

/** Choosing does not open, since the arrow keys choose each name that they pass. */
function Opener(): JSX.Element | null {
  const [chosen, setChosen] = useState('');
  const names = state.tools.value.flatMap(({ id, savedAt }) => (savedAt === undefined ? [] : id)).sort();
  if (names.length === 0) return null;
  return (
    <>
      <select aria-label="Saved tool" value={chosen} onInput={(event) => setChosen(event.currentTarget.value)}>
        <option value="">Saved tools…</option>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <button type="button" disabled={!names.includes(chosen)} onClick={() => openInEditor(chosen)}>
        Open
      </button>
    </>
  );
}

function Workbench(): JSX.Element {
  const draft = state.draft.value;
  const fields = fieldsOf(schemaOf(draft));
  return (
    <>
      <div class="actions toolbar">
        <Choice
          label="Language"
          options={{ js: 'JavaScript', tcl: 'Tcl' }}
          value={draft.language}
          onChoose={chooseLanguage}
        />
        <Opener />
        <button type="button" onClick={startAfresh}>
          New
        </button>
      </div>
      <Outcome place={OPEN} />
      <Form label="Run the script" onSubmit={tryDraft}>
        <ScriptEditor />
        <Fields form={TRY} fields={fields} />
        {draft.schema.trim() && (
          <p class="warn">Run does not check these arguments against the schema. A call of the saved tool does.</p>
        )}
        <p class="actions">
          <RunButton place={TRY} class="primary">
            Run
          </RunButton>
          <small>Ctrl+Enter{draft.grants.trim() && ' · It runs with your rights, not with its grants.'}</small>
        </p>
      </Form>
    </>
  );
}

export function EditorTab(): JSX.Element {
  return (
    <section class="editor">
      <div class="card">
        <Workbench />
        {isEditedSince(TRY) && <p class="outcome faint">The script has been edited since this run began.</p>}
        <RunView place={TRY} />
      </div>
      <div class="card">
        <SaveForm />
      </div>
    </section>
  );
}

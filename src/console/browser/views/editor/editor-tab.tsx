import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Fields } from '../../forms/field-view.tsx';
import { fieldsOf } from '../../forms/fields.ts';
import { Choice, Form, RunButton } from '../../parts/inputs.tsx';
import { Outcome, RunView } from '../../parts/run.tsx';
import { type Draft, schemaOf } from '../../state/draft.ts';
import {
  chooseLanguage,
  isEditedSince,
  OPEN,
  openInEditor,
  resumableTry,
  runDraft,
  START,
  startAfresh,
  startRun,
  switchDraft,
  TRY,
  tryDraft,
} from '../../state/editing.ts';
import { setAside, unshelve } from '../../state/shelf.ts';
import { state } from '../../state/state.ts';
import { RunBrief } from './run-brief.tsx';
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

function titleOf({ opened, resumes, name, script }: Draft): string {
  return resumes ?? opened?.id ?? (name || script.trim().split('\n', 1)[0] || 'An empty script');
}

function SetAsideDrafts(): JSX.Element {
  const discard = (draft: Draft): void => {
    if (confirm(`Discard the unsaved work in “${titleOf(draft).slice(0, 100)}”?`)) unshelve(draft);
  };
  return (
    <>
      {setAside().map(({ draft, samples }) => (
        <p key={draft.key} class="actions set-aside">
          <span>
            Unsaved: <code>{titleOf(draft)}</code>
          </span>
          <button type="button" onClick={() => switchDraft(draft, samples)}>
            Go back to it
          </button>
          <button type="button" class="quiet" onClick={() => discard(draft)}>
            Discard
          </button>
        </p>
      ))}
    </>
  );
}

function Toolbar(): JSX.Element {
  const { language, resumes } = state.draft.value;
  return (
    <div class="actions toolbar">
      {resumes ? (
        <h2>Mending {resumes}</h2>
      ) : (
        <Choice
          label="Language"
          options={{ js: 'JavaScript', tcl: 'Tcl' }}
          value={language}
          onChoose={chooseLanguage}
        />
      )}
      <Opener />
      <button type="button" onClick={startAfresh}>
        New
      </button>
    </div>
  );
}

function TryControls(): JSX.Element {
  const draft = state.draft.value;
  const fields = fieldsOf(schemaOf(draft));
  const resume = resumableTry();
  return (
    <>
      {fields.length > 0 && <h3>Sample arguments</h3>}
      <Fields form={TRY} fields={fields} />
      {draft.schema.trim() && (
        <p class="warn">Run does not check these arguments against the schema. A call of the saved tool does.</p>
      )}
      <p class="actions">
        <RunButton place={TRY} class="primary">
          Run
        </RunButton>
        {resume && (
          <RunButton place={TRY} onClick={() => tryDraft(resume)} title="Calls that succeeded are not made again">
            Resume
          </RunButton>
        )}
        <RunButton place={START} onClick={startRun}>
          Start a run
        </RunButton>
        <small>
          Run<span class="keys"> (Ctrl+Enter)</span> tries it now. A run is stored, and goes on without this page.
        </small>
        {draft.grants.trim() && <small>It runs with your rights, not with its grants.</small>}
      </p>
    </>
  );
}

function ResumeControls(): JSX.Element {
  return (
    <p class="actions">
      <RunButton place={START} class="primary">
        Resume
      </RunButton>
      <small>
        It runs from the top, with the same arguments. Calls that succeeded are answered from the failed run, and not
        made again.
      </small>
    </p>
  );
}

function Started(): JSX.Element {
  const { status, result } = state.runs.value.get(START) ?? {};
  if (status !== 'done') return <Outcome place={START} />;
  const { run } = (result?.structuredContent ?? {}) as { run: string };
  return <RunBrief key={run} id={run} label="Started" />;
}

export function EditorTab(): JSX.Element {
  const { resumes } = state.draft.value;
  return (
    <section class={resumes ? 'stack' : 'editor'}>
      <div class="card">
        <SetAsideDrafts />
        <Toolbar />
        <Outcome place={OPEN} />
        <Form label="Run the script" onSubmit={runDraft}>
          <ScriptEditor />
          {resumes ? <ResumeControls /> : <TryControls />}
        </Form>
        <Started />
        {resumes && <RunBrief key={resumes} id={resumes} label="It resumes" />}
        {isEditedSince(TRY) && <p class="outcome faint">The script has been edited since this run began.</p>}
        <RunView place={TRY} />
      </div>
      {!resumes && (
        <div class="card">
          <SaveForm />
        </div>
      )}
    </section>
  );
}

import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { isCtrlEnter, RunButton, TextField } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { edit, isOutdated, runDraft, SAVE, saveDraft, wouldReplace } from '../../state/editing.ts';
import { findTool, state } from '../../state/state.ts';
import { Parameters } from './parameters.tsx';
import { Revisions } from './revisions.tsx';

type TextKey =
  'user' | 'package' | 'name' | 'version' | 'description' | 'schema' | 'examples' | 'grants' | 'timeout_ms';

function runOnCtrlEnter(event: KeyboardEvent): void {
  if (!isCtrlEnter(event)) return;
  event.preventDefault();
  runDraft();
}

function save({ currentTarget }: { currentTarget: HTMLButtonElement }): void {
  if (currentTarget.form?.reportValidity()) void saveDraft();
}

const LIST_LAG_MS = 1500;

/** The user's own save is heard of twice, by its answer and by the list of tools, so this waits for both. */
function Outdated(): JSX.Element | null {
  const [isSure, setSure] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSure(true), LIST_LAG_MS);
    return () => clearTimeout(timer);
  }, []);
  return isSure ? <p class="warn">Someone has replaced this tool since you opened it.</p> : null;
}

/** Saving changes a tool that others call, so only the button does it, and no key in a field. */
export function SaveForm(): JSX.Element {
  const draft = state.draft.value;
  const { opened } = draft;
  const bind = (name: TextKey) => ({ name, value: draft[name], onText: (text: string) => edit({ [name]: text }) });
  const hasMore = ['grants', 'schema', 'examples', 'timeout_ms'].some((key) => opened?.record[key]);
  return (
    <form
      aria-label="Save as a tool"
      noValidate
      onSubmit={(event) => event.preventDefault()}
      onKeyDown={runOnCtrlEnter}
    >
      <h2>{opened ? opened.id : 'Save as a tool'}</h2>
      {opened && <Revisions {...opened} />}
      {isOutdated(draft) && <Outdated />}
      <div class="pairs">
        <TextField label="User" required {...bind('user')} />
        <TextField label="Package" required {...bind('package')} />
        <TextField label="Name" required {...bind('name')} />
        <TextField label="Version" placeholder="latest" {...bind('version')} />
      </div>
      <TextField label="Description" required rows={2} {...bind('description')} />
      <Parameters />
      <details open={hasMore}>
        <summary>Grants, schema, examples and time limit</summary>
        <TextField
          label="Grants"
          hint="Tools that it may call for any caller, one a line"
          rows={2}
          {...bind('grants')}
        />
        <TextField label="Schema" hint="JSON Schema, in place of parameters" rows={2} {...bind('schema')} />
        <TextField
          label="Examples"
          hint="Calls that must pass before it is saved"
          placeholder='[{"arguments": {"n": 2}, "expected": "4"}]'
          rows={2}
          {...bind('examples')}
        />
        <TextField label="Time limit" hint="In milliseconds. Also for Run and Start a run" {...bind('timeout_ms')} />
      </details>
      <p class="actions">
        <RunButton place={SAVE} onClick={save}>
          {wouldReplace(draft) ? 'Replace' : 'Save'}
        </RunButton>
        {!findTool('sbin__tcl_tool_add') && <small>Saving needs --privileged, and a token with the admin right.</small>}
      </p>
      <Outcome place={SAVE} />
    </form>
  );
}

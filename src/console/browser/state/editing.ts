// Opening, trying and saving the script in the editor.
import { indented, type Json } from '../client/json.ts';
import { NOTHING_TYPED, type Typed } from '../forms/arguments.ts';
import { fieldsOf } from '../forms/fields.ts';
import {
  type Draft,
  type DraftLanguage,
  draftOf,
  newDraft,
  newKey,
  recordOf,
  SAMPLES,
  schemaOf,
  timeLimitOf,
  toolNameOf,
} from './draft.ts';
import { fillForm, readForm, readOrRefuse } from './forms.ts';
import { cancel, dismiss, isRunning, runAction, runTool, showResult } from './runs.ts';
import { setAside, shelveOpenDraft, TRY, unshelve } from './shelf.ts';
import { findTool, state } from './state.ts';

export { TRY };
export const SAVE = 'save';
export const OPEN = 'open';
export const RESTORE = 'restore';
export const START = 'start run';

/** By place: the script of its latest run, to which that run's line numbers belong. */
const scriptsSent: Map<string, string> = new Map();

function noteScript(place: string, { script }: Draft): void {
  if (!isRunning(place)) scriptsSent.set(place, script);
}

/** A reload forgets what was sent, so then neither `isAsSent` nor `isEditedSince` holds. */
export const isAsSent = (place: string): boolean => scriptsSent.get(place) === state.draft.value.script;

export const isEditedSince = (place: string): boolean =>
  state.runs.value.has(place) && scriptsSent.has(place) && !isAsSent(place);

export function edit(changes: Partial<Draft>): void {
  // The last save's outcome would say that the edited draft is saved.
  if (state.runs.value.get(SAVE)?.status === 'done') dismiss(SAVE);
  dismiss(RESTORE);
  state.draft.value = { ...state.draft.value, ...changes, isEdited: true };
}

/** A sample that has not been touched gives way to that of the other language. */
export function chooseLanguage(language: DraftLanguage): void {
  const draft = state.draft.value;
  if (draft.script === SAMPLES[draft.language]) state.draft.value = { ...draft, language, script: SAMPLES[language] };
  else edit({ language });
}

function mayDiscard(): boolean {
  return !state.draft.value.isEdited || confirm('The editor has changes that are not saved. Discard them?');
}

function show(draft: Draft, samples: Typed = NOTHING_TYPED): void {
  cancel(TRY);
  for (const place of [TRY, SAVE, OPEN, START, RESTORE]) dismiss(place);
  fillForm(TRY, samples);
  state.draft.value = draft;
}

function replaceDraft(next: Draft): void {
  unshelve(state.draft.value);
  show(next);
}

/** Sets the present draft aside, if it has work in it, and shows another. */
export function switchDraft(next: Draft, samples?: Typed): void {
  shelveOpenDraft();
  unshelve(next);
  // Another tab may have it open too, and the two must not write over each other.
  show({ ...next, key: newKey() }, samples);
  shelveOpenDraft();
}

/** Opens a failed run's script, or the mending of it that has been begun. */
export function mendInEditor({ id, language, script }: { id: string; language: DraftLanguage; script: string }): void {
  const begun = setAside().find(({ draft }) => draft.resumes === id);
  if (state.draft.value.resumes !== id) switchDraft(begun?.draft ?? { ...newDraft(language), script, resumes: id });
  location.hash = 'editor';
}

export function startAfresh(): void {
  if (mayDiscard()) replaceDraft(newDraft(state.draft.value.language));
}

async function fetchRecord(name: string): Promise<Json | undefined> {
  const result = await runAction(OPEN, 'open-tool', { name });
  if (result) dismiss(OPEN);
  return result?.structuredContent as Json | undefined;
}

export async function openInEditor(name: string): Promise<void> {
  if (!mayDiscard()) return;
  const given = state.draft.value;
  const record = await fetchRecord(name);
  // The user may have typed on meanwhile.
  if (record) (state.draft.value === given ? replaceDraft : switchDraft)(draftOf(name, record));
  location.hash = 'editor';
}

/** A script that has parameters, or is a saved tool's, runs as that tool would. Any other runs as a script tool's does. */
function callOf(draft: Draft, place: string): Json | undefined {
  const schema = schemaOf(draft);
  const fields = fieldsOf(schema);
  const args = readForm(TRY, fields);
  const asTool = { schema, arguments: args, json_arguments: draft.opened?.record.json_arguments };
  const isTool = fields.length > 0 || draft.opened !== undefined;
  const call = (): Json => ({ script: draft.script, timeout_ms: timeLimitOf(draft), draft: isTool ? asTool : {} });
  return args && readOrRefuse(place, call);
}

/** Runs the script as it stands, with the user's own rights and not its grants. Nothing is saved. */
export function tryDraft(resume?: string): void {
  const draft = state.draft.value;
  noteScript(TRY, draft);
  dismiss(START);
  const call = callOf(draft, TRY);
  if (call) void runTool(TRY, `bin__${draft.language}_execute`, { ...call, resume });
}

/** The id under which the calls of the last try are kept, if it failed after making some. */
export function resumableTry(): string | undefined {
  const { status, result } = state.runs.value.get(TRY) ?? {};
  const notes = status === 'failed' ? result?.content.slice(1).map(({ text }) => text) : undefined;
  return /^To go on, send the mended script with resume: "(run_\w+)"/m.exec(notes?.join('\n') ?? '')?.[1];
}

export function startRun(): void {
  const draft = state.draft.value;
  dismiss(TRY);
  const call = callOf(draft, START);
  if (call) void runTool(START, `bin__${draft.language}_execute`, { ...call, background: true });
}

export async function resumeRun(): Promise<void> {
  const draft = state.draft.value;
  const isStored = await runAction(START, 'resume-run', { run: draft.resumes, script: draft.script });
  if (isStored && state.draft.value === draft) state.draft.value = { ...draft, isEdited: false };
}

/** What Ctrl+Enter does. To run a failed run's script from the top would make its writes again. */
export const runDraft = (): unknown => (state.draft.value.resumes ? resumeRun() : tryDraft());

/** The editor then shows the restored tool. Unsaved work is set aside. */
export async function restoreRevision(path: string, revision: number): Promise<void> {
  if (!confirm(`Make revision ${revision} the one that callers get? The present one is kept as a revision.`)) return;
  const result = await runTool(RESTORE, 'sbin__tcl_tool_restore', { path, revision });
  const record = result && (await fetchRecord(path));
  if (!record) return;
  switchDraft(draftOf(path, record));
  showResult(RESTORE, result);
}

/** Whether the list of tools has another revision than the one that was opened. The list may be a moment behind. */
export function isOutdated({ opened }: Draft): boolean {
  const savedAt = opened && findTool(opened.id)?.savedAt;
  return savedAt !== undefined && savedAt !== String(opened?.record.created_at ?? '');
}

export function wouldReplace(draft: Draft): boolean {
  return findTool(toolNameOf(draft))?.id === toolNameOf(draft);
}

export async function saveDraft(): Promise<void> {
  const draft = state.draft.value;
  const name = toolNameOf(draft);
  const replace = wouldReplace(draft);
  const isSeen =
    replace && draft.opened?.id === name && indented(await fetchRecord(name)) === indented(draft.opened.record);
  if (replace && !isSeen && !confirm(`${name} is not what you opened. Replace it all the same?`)) return;
  noteScript(SAVE, draft);
  const record = readOrRefuse(SAVE, () => recordOf(draft));
  if (!record || !(await runTool(SAVE, 'sbin__tcl_tool_add', { ...record, replace }))) return;
  const saved = await fetchRecord(name);
  const latest = state.draft.value;
  // The user may have typed on, or opened another tool.
  if (saved && toolNameOf(latest) === name) {
    state.draft.value = { ...latest, opened: { id: name, record: saved }, isEdited: latest !== draft };
  }
}

// What becomes of the user's work when the page's credential changes. It is kept for its own, and hidden from the next.
import { signal } from '@preact/signals';
import type { Viewer } from '../../views.ts';
import type { Typed } from '../forms/arguments.ts';
import { newDraft } from './draft.ts';
import { switchDraft } from './editing.ts';
import { hasUnsavedWork, keep } from './kept.ts';
import { forgetRuns } from './runs.ts';
import { maySee, nameOf, type Shelved, setAside, shelveOpenDraft, TRY, unshelve } from './shelf.ts';
import { state } from './state.ts';

interface Forms {
  typed: ReadonlyMap<string, Typed>;
  openTool: string;
  search: string;
}

const NO_FORMS: Forms = { typed: new Map(), openTool: 'echo', search: '' };

/** By credential. Arguments may be secrets, so these are only in memory. */
const formsLeft: Map<string, Forms> = new Map();
/** The unsaved draft that was open when the last credential left. */
let draftLeft: Shelved | undefined;

/** Counts each Forget, for the parts that load later and hold something of their own. */
export const forgotten = signal(0);

function showForms({ typed, openTool, search }: Forms): void {
  state.typed.value = typed;
  state.openTool.value = openTool;
  state.search.value = search;
}

function putAway(last: Viewer): void {
  draftLeft = shelveOpenDraft(last);
  const typed = new Map([...state.typed.value].filter(([form]) => form !== TRY));
  formsLeft.set(nameOf(last), { typed, openTool: state.openTool.value, search: state.search.value });
  showForms(NO_FORMS);
  state.draft.value = newDraft();
}

/** A script may need a new token. One from a saved tool or a run is not the user's to pass on. */
function mayTakeAlong(next: Viewer, left: Shelved): boolean {
  if (maySee(next, left)) return true;
  const owner = left.owner.replace(/#$/, '');
  const question = `Go on with the unsaved script as ${next.id}? If not, it is kept for ${owner}.`;
  return (left.draft.opened ?? left.draft.resumes) === undefined && confirm(question);
}

function takeOut(next: Viewer): void {
  const forms = formsLeft.get(nameOf(next));
  formsLeft.delete(nameOf(next));
  if (forms) showForms({ ...forms, typed: new Map([...state.typed.value, ...forms.typed]) });
  if (draftLeft && mayTakeAlong(next, draftLeft)) switchDraft(draftLeft.draft, draftLeft.samples);
  draftLeft = undefined;
}

/** What was typed without a token stays, for the token that it needs. */
export function handOver(next: Viewer | undefined): void {
  const last = state.author.value;
  if (last && last.id !== next?.id) {
    forgetRuns();
    state.pausedCalls.value = undefined;
    if (!last.isAnonymous) putAway(last);
  }
  state.author.value = next;
  if (last?.id === next?.id) return;
  if (next) takeOut(next);
  keep();
}

/** Leaves nothing of this credential's for the next person at the browser. Gives false if the user would rather not. */
export function forgetWork(): boolean {
  const author = state.author.value;
  const own = setAside().filter(({ owner }) => author && owner === nameOf(author));
  const question = 'What you have typed and not saved is forgotten too. Forget it?';
  if ((hasUnsavedWork() || own.length > 0) && !confirm(question)) return false;
  for (const { draft } of [...own, { draft: state.draft.value }]) unshelve(draft);
  state.draft.value = newDraft();
  showForms(NO_FORMS);
  formsLeft.clear();
  forgotten.value++;
  return true;
}

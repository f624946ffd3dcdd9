// What outlives a reload. It is in the tab's own storage, and goes when the tab is closed.
import { batch } from '@preact/signals';
import { parseJson } from '../client/json.ts';
import type { Run } from '../client/outcomes.ts';
import { newDraft } from './draft.ts';
import { followShelf, isAllStored, shelveOpenDraft } from './shelf.ts';
import { state } from './state.ts';

const KEY = 'pinion-console';
const TOKEN_KEY = 'pinion-token';
/** Larger results are left out, as a tab may store only about 5 MB. */
const MAX_RUN_LENGTH = 100_000;
/** Begins the name of each form for a server. These hold other servers' secrets, and so are never stored. */
export const SERVER_FORM = 'server form';

function runToKeep(run: Run): Run {
  if (run.status === 'running') return { status: 'lost', log: run.log };
  if (JSON.stringify(run).length <= MAX_RUN_LENGTH) return run;
  return { ...run, result: { content: [{ type: 'text', text: '(This result was too large to outlive a reload.)' }] } };
}

function snapshot() {
  return {
    author: state.author.value,
    search: state.search.value,
    openTool: state.openTool.value,
    draft: state.draft.value,
    typed: [...state.typed.value].filter(([form]) => !form.startsWith(SERVER_FORM)),
    runs: [...state.runs.value].map(([place, run]): [string, Run] => [place, runToKeep(run)]),
  };
}

/** Returns false if the storage is full. */
export function keep(): boolean {
  shelveOpenDraft();
  sessionStorage.removeItem(KEY);
  if (state.token.value) sessionStorage.setItem(TOKEN_KEY, state.token.value);
  else sessionStorage.removeItem(TOKEN_KEY);
  try {
    sessionStorage.setItem(KEY, JSON.stringify(snapshot()));
    return true;
  } catch {
    return false;
  }
}

function restore(): void {
  state.token.value = sessionStorage.getItem(TOKEN_KEY) ?? '';
  const stored = sessionStorage.getItem(KEY);
  if (stored === null) return;
  const { author, search, openTool, draft, typed, runs } = parseJson<ReturnType<typeof snapshot>>(stored);
  state.author.value = author;
  state.search.value = search;
  state.openTool.value = openTool;
  // The page that stored it may be of the release before.
  state.draft.value = { ...newDraft(), ...draft };
  state.typed.value = new Map(typed);
  state.runs.value = new Map(runs);
}

export function hasUnsavedWork(): boolean {
  const isUnsent = [...state.typed.value.values()].some((typed) => typed.isUnsent);
  return state.draft.value.isEdited || isUnsent || !isAllStored();
}

export function keepAcrossReloads(): void {
  batch(restore);
  followShelf();
  // The browser then asks first. A page cannot tell a reload, which keeps the work, from the closing of its tab.
  addEventListener('beforeunload', (event) => (keep() && !hasUnsavedWork()) || event.preventDefault());
  // A hidden tab may be discarded without another event.
  document.addEventListener('visibilitychange', keep);
}

// The editor's unsaved drafts, each with its owner. They are in the browser's own storage, so they outlast the tab.
import { effect, signal } from '@preact/signals';
import type { Viewer } from '../../views.ts';
import { tryJson } from '../client/json.ts';
import { NOTHING_TYPED, type Typed } from '../forms/arguments.ts';
import type { Draft } from './draft.ts';
import { state } from './state.ts';

/** The form of the editor's sample arguments, and the place of its result. */
export const TRY = 'try';

const PREFIX = 'pinion-draft ';
const SHELVE_AFTER_MS = 500;
const ANYONE = 'anonymous';

export interface Shelved {
  owner: string;
  draft: Draft;
  samples: Typed;
}

/** By the draft's key. */
const shelf = signal<ReadonlyMap<string, Shelved>>(new Map());
/** The keys of those that the storage had no room for. */
const unstored: Set<string> = new Set();

/** A token that is made again under its name is taken to be the same person's. */
export const nameOf = ({ id }: Viewer): string => id.replace(/(?<=#)[\da-f]{8}$/, '');

/** An operator may read every script anyway. */
export const maySee = (viewer: Viewer, { owner }: Shelved): boolean =>
  viewer.isOperator || owner === nameOf(viewer) || owner === ANYONE;

export const isAllStored = (): boolean => unstored.size === 0;

function note(key: string, entry: Shelved | undefined): void {
  const entries = new Map(shelf.peek());
  if (entry) entries.set(key, entry);
  else entries.delete(key);
  shelf.value = entries;
}

export function unshelve({ key }: Draft): void {
  note(key, undefined);
  unstored.delete(key);
  localStorage.removeItem(PREFIX + key);
}

/** Brings the shelf up to date with the open draft. Gives its entry, if it has work in it. */
export function shelveOpenDraft(author: Viewer | undefined = state.author.value): Shelved | undefined {
  const draft = state.draft.value;
  const samples = state.typed.value.get(TRY) ?? NOTHING_TYPED;
  if (!draft.isEdited && !samples.isUnsent) return void unshelve(draft);
  const entry = { owner: author ? nameOf(author) : ANYONE, draft, samples };
  note(draft.key, entry);
  try {
    localStorage.setItem(PREFIX + draft.key, JSON.stringify(entry));
    unstored.delete(draft.key);
  } catch {
    unstored.add(draft.key);
  }
  return entry;
}

/** The viewer's drafts that are not open in this tab. */
export function setAside(): Shelved[] {
  const viewer = state.author.value;
  const others = [...shelf.value.values()].filter(({ draft }) => draft.key !== state.draft.value.key);
  return others.filter((entry) => viewer && maySee(viewer, entry));
}

export function followShelf(): void {
  const read = (name: string | null): void => {
    if (name?.startsWith(PREFIX)) note(name.slice(PREFIX.length), tryJson(localStorage.getItem(name) ?? '') as Shelved);
  };
  Object.keys(localStorage).forEach(read);
  addEventListener('storage', ({ key }) => read(key));
  effect(() => {
    void [state.draft.value, state.typed.value];
    const timer = setTimeout(() => shelveOpenDraft(), SHELVE_AFTER_MS);
    return () => clearTimeout(timer);
  });
}

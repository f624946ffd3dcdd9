// Follows the server's stream of events, and clears the page when its credential changes.
import { batch, type Signal, signal } from '@preact/signals';
import type { Changes, Update, Viewer } from '../../views.ts';
import { Refusal, readEvents, send } from '../client/http.ts';
import type { Typed } from '../forms/arguments.ts';
import { newDraft } from './draft.ts';
import { hasUnsavedWork, keep } from './kept.ts';
import { forgetRuns } from './runs.ts';
import { setAside, TRY } from './set-aside.ts';
import { state } from './state.ts';

/** The server sends its load every second. */
const SILENCE_MS = 6000;
const RETRY_MS = 1000;
const NO_ANSWER = 'Pinion is not answering.';

let stream: AbortController | undefined;
let timer: number | undefined;

function applyChanges<Item extends { id: string }>(list: Signal<Item[]>, changes: Changes<Item> | undefined): void {
  if (changes === undefined) return;
  const items = new Map([...list.value, ...changes.put].map((item) => [item.id, item]));
  for (const id of changes.removed) items.delete(id);
  list.value = [...items.values()];
}

/** Readings are true only for the moment, so none is shown without a connection. */
function clearReadings(): void {
  state.load.value = undefined;
  state.servers.value = [];
  state.calls.value = [];
  state.approvals.value = [];
}

/** A token that is made again under its name is taken to be the same person's. */
const nameOf = ({ id }: Viewer): string => id.replace(/#[\da-f]{8}$/, '');

/** By credential: what it had typed into forms. It is neither shown nor stored until that credential is back. */
const typedBy: Map<string, ReadonlyMap<string, Typed>> = new Map();

/** What one credential saw is not left for the next. The user's own scripts are kept, as they may need a new token. */
function handOver(next: Viewer | undefined): void {
  const last = state.author.value;
  state.author.value = next;
  if (last?.id === next?.id) return;
  if (last) {
    forgetRuns();
    state.pausedCalls.value = undefined;
  }
  if (last && !last.isAnonymous) {
    const { isEdited, opened, resumes } = state.draft.value;
    const samples = state.typed.value.get(TRY);
    const isOthersText = !isEdited && !samples?.isUnsent && (opened ?? resumes) !== undefined;
    typedBy.set(nameOf(last), new Map([...state.typed.value].filter(([form]) => form !== TRY)));
    state.typed.value = new Map(samples && !isOthersText ? [[TRY, samples]] : []);
    state.openTool.value = 'echo';
    state.search.value = '';
    if (isOthersText) state.draft.value = newDraft();
  }
  if (next) {
    state.typed.value = new Map([...state.typed.value, ...(typedBy.get(nameOf(next)) ?? [])]);
    typedBy.delete(nameOf(next));
  }
  keep();
}

function leave(): void {
  clearReadings();
  state.tools.value = [];
  state.viewer.value = undefined;
  handOver(undefined);
}

function apply({ viewer, load, tools, servers, calls, approvals }: Update): void {
  if (viewer) {
    clearReadings();
    state.tools.value = [];
    state.viewer.value = viewer;
    state.connection.value = { status: 'live' };
    handOver(viewer);
  }
  if (load) state.load.value = load;
  if (tools) state.toolsLeft.value = tools.left;
  applyChanges(state.tools, tools);
  applyChanges(state.servers, servers);
  applyChanges(state.calls, calls);
  applyChanges(state.approvals, approvals);
}

function refused(message: string): void {
  const wasAccepted = state.author.value?.isAnonymous === false;
  const reason = wasAccepted ? 'The token is no longer valid. It was revoked or replaced, or has expired.' : message;
  leave();
  state.token.value = '';
  state.connection.value = { status: 'refused', reason };
  state.isAskingForToken.value = true;
  keep();
}

function lost(error: unknown): void {
  const isPinionsOwn = error instanceof Refusal && error.status !== 502 && error.status !== 504;
  clearReadings();
  state.connection.value = { status: 'offline', reason: isPinionsOwn ? error.message : NO_ANSWER };
  timer = setTimeout(connect, RETRY_MS);
}

function disconnect(): void {
  clearTimeout(timer);
  stream?.abort();
  stream = undefined;
}

async function connect(): Promise<void> {
  disconnect();
  const own = new AbortController();
  stream = own;
  let hasHeard = false;
  let failure: unknown;
  const awaitSignOfLife = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => own.abort(), SILENCE_MS);
  };
  awaitSignOfLife();
  try {
    await readEvents<Update>(await send('console/events', { signal: own.signal }), (update) => {
      if (stream !== own) return;
      hasHeard = true;
      awaitSignOfLife();
      batch(() => apply(update));
    });
  } catch (error) {
    failure = error;
  }
  if (stream !== own) return;
  clearTimeout(timer);
  // A stream also ends when its credential changes, and the next request tells how.
  if (hasHeard && !own.signal.aborted) timer = setTimeout(connect, RETRY_MS / 10);
  else batch(() => (failure instanceof Refusal && failure.status === 401 ? refused(failure.message) : lost(failure)));
}

/** The empty string is no token. */
export function switchToken(token: string): void {
  batch(() => {
    state.isAskingForToken.value = false;
    if (token === state.token.value && state.viewer.value) return;
    leave();
    state.token.value = token;
    state.connection.value = { status: 'connecting' };
    keep();
    void connect();
  });
}

/** Counts each Forget, for the parts that load later and hold something of their own. */
export const forgotten = signal(0);

/** Leaves nothing for the next person at this browser. */
export function forgetToken(): void {
  if (hasUnsavedWork() && !confirm('What you have typed and not saved is forgotten too. Forget it?')) return;
  state.draft.value = newDraft();
  setAside.value = [];
  state.typed.value = new Map();
  switchToken('');
  typedBy.clear();
  forgotten.value++;
}

export function followServer(): void {
  // A hidden tab gives up its stream, or a few of them would take all the browser's connections to Pinion.
  document.addEventListener('visibilitychange', () => {
    if (document.hidden) disconnect();
    else if (state.connection.value.status !== 'refused') void connect();
  });
  void connect();
}

// Follows the server's stream of events, and clears the page when its credential changes.
import { batch, type Signal } from '@preact/signals';
import type { Changes, Update } from '../../views.ts';
import { Refusal, readEvents, send } from '../client/http.ts';
import { forgetWork, handOver } from './hand-over.ts';
import { keep } from './kept.ts';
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

export function forgetToken(): void {
  if (forgetWork()) switchToken('');
}

export function followServer(): void {
  // A hidden tab gives up its stream, or a few of them would take all the browser's connections to Pinion.
  document.addEventListener('visibilitychange', () => {
    if (document.hidden) disconnect();
    else if (state.connection.value.status !== 'refused') void connect();
  });
  void connect();
}

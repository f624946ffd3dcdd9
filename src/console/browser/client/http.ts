// Requests to the Pinion that the page came from. Every address is relative, as it may be behind a proxy.

import { createParser } from 'eventsource-parser';
import { state } from '../state/state.ts';
import { type Json, parseJson, tryJson } from './json.ts';
import type { Result } from './outcomes.ts';

/** An answer with an HTTP status of failure. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Throws a `Refusal`, or the browser's `TypeError` if there is no answer. */
export async function send(path: string, init: RequestInit & { headers?: Record<string, string> }): Promise<Response> {
  const token = state.token.value;
  const headers = token ? { ...init.headers, Authorization: `Bearer ${token}` } : init.headers;
  const response = await fetch(path, { ...init, headers, cache: 'no-store' });
  if (response.ok) return response;
  const body = tryJson(await response.text()) as { error?: { message?: string } } | undefined;
  throw new Refusal(response.status, body?.error?.message ?? `The server answered with HTTP ${response.status}.`);
}

/** Resolves when the stream ends. */
export async function readEvents<Event>(response: Response, onEvent: (event: Event) => void): Promise<void> {
  const parser = createParser({ onEvent: ({ data }) => onEvent(parseJson(data)) });
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
}

/** Does one of the few things that are a person's alone, and so have no tool. */
export async function act(action: string, parameters: Json, signal?: AbortSignal): Promise<Result> {
  const body = new URLSearchParams(parameters as Record<string, string>);
  const response = await send(`console/${action}`, { method: 'POST', body, signal });
  return parseJson<{ result: Result }>(await response.text()).result;
}

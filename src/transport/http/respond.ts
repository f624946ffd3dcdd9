import { ByteStore } from '../../base/byte-store.ts';
import type { JsonText } from '../../base/json-bytes.ts';
import { errorJson, type RpcError } from '../../protocol/jsonrpc.ts';
import { SMALL_REPLY_LENGTH } from '../../protocol/reply.ts';
import type { Admitted, Endpoint } from './endpoint.ts';
import type { Header, HttpCall } from './engine.ts';

export const NO_HEADERS: readonly Header[] = [];

const JSON_ONLY: readonly Header[] = [['Content-Type', 'application/json']];

export const RETRY_SOON: Header = ['Retry-After', '1'];

export function jsonHeaders(headers: readonly Header[]): readonly Header[] {
  return headers.length === 0 ? JSON_ONLY : [...JSON_ONLY, ...headers];
}

/** Says how to authenticate, and on a server with a public URL, where to sign in. */
export function challenge({ resource }: Endpoint, { path }: HttpCall, error: string | undefined): Header {
  return ['WWW-Authenticate', resource?.challenge(path, error) ?? (error ? `Bearer error="${error}"` : 'Bearer')];
}

/** For a small response. */
export function sendJson(call: HttpCall, status: number, headers: readonly Header[], json: string): void {
  call.send(status, jsonHeaders(headers), json);
}

/** For a response of any size. A large one counts against the caller's memory until the caller has read it. */
export function sendToCaller(
  { call, caller }: Admitted,
  status: number,
  headers: readonly Header[],
  body: JsonText,
): void {
  if (body.length <= SMALL_REPLY_LENGTH || call.isOver) {
    call.send(status, headers, String(body));
    return;
  }
  const store = ByteStore.of(body);
  const held = caller.openHold().resize(store.length);
  const disown = caller.secret.onEnd(() => call.drop());
  call.sendBytes(status, headers, store.bytes, () => {
    disown();
    store.free();
    held.release();
  });
}

/** Refuses a request before its body is read. The reason is a JSON-RPC error, which every client can show. */
export function refuse(call: HttpCall, headers: readonly Header[], error: RpcError): void {
  const all = error.status === 429 ? [...headers, RETRY_SOON] : headers;
  sendJson(call, error.status, all, errorJson(undefined, error));
}

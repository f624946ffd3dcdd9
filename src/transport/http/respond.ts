import { errorJson, type RpcError } from '../../protocol/jsonrpc.ts';
import type { Header, HttpCall } from './engine.ts';

export const NO_HEADERS: readonly Header[] = [];

const JSON_ONLY: readonly Header[] = [['Content-Type', 'application/json']];

export function sendJson(call: HttpCall, status: number, headers: readonly Header[], json: string): void {
  call.send(status, headers.length === 0 ? JSON_ONLY : [...JSON_ONLY, ...headers], json);
}

/** Refuses a request before its body is read. The reason is a JSON-RPC error, which every client can show. */
export function refuse(call: HttpCall, headers: readonly Header[], error: RpcError): void {
  sendJson(call, error.status, headers, errorJson(undefined, error));
}

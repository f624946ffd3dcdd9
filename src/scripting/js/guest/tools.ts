// `tools` and `mcp`; ../requests.ts is the other end.
import { ANSWER, HOST } from '../protocol.ts';
import type { Verb } from '../requests.ts';
import { define, host } from './host.ts';
import { argumentsToJson, valueIn } from './json.ts';

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  tool: string;
  /** Made at the call, since only then is the script's line known. */
  error: Error;
  isNeeded: boolean;
}

/** By number. */
let pending: (PendingCall | undefined)[] = [];
let pendingCount = 0;
/** Those that the script's end waits for. */
let neededCount = 0;
/** No call before this one is needed. */
let firstNeeded = 0;

/** On a call's promise. */
const CALL: unique symbol = Symbol('call');

export const pendingCalls = (): number => pendingCount;
export const neededCalls = (): number => neededCount;

function abandon(call: PendingCall | undefined): void {
  if (!call?.isNeeded) return;
  call.isNeeded = false;
  neededCount--;
}

/** Returns false if the value is not the promise of a call. */
export function abandonCall(promise: unknown): boolean {
  const call = (promise as { [CALL]?: PendingCall } | undefined)?.[CALL];
  abandon(call);
  return call !== undefined;
}

export function abandonAllCalls(): void {
  while (firstNeeded < pending.length) abandon(pending[firstNeeded++]);
}

export function dropCalls(): void {
  abandonAllCalls();
  pending = [];
  pendingCount = 0;
  firstNeeded = 0;
}

function request(verb: Verb, tool: string, args: unknown): Promise<unknown> {
  const error = new Error();
  const { promise, resolve, reject } = Promise.withResolvers();
  try {
    host(HOST.request, verb, tool, args === undefined ? '' : argumentsToJson(args));
  } catch (problem) {
    reject(problem);
    return promise;
  }
  const call: PendingCall = { resolve, reject, tool, error, isNeeded: true };
  (promise as { [CALL]?: PendingCall })[CALL] = call;
  pending[pending.length] = call;
  pendingCount++;
  neededCount++;
  return promise;
}

export function answer(number: number, kind: number, text: string): void {
  const call = pending[number] as PendingCall;
  pending[number] = undefined;
  pendingCount--;
  abandon(call);
  if (kind === ANSWER.failure) {
    call.reject(Object.assign(call.error, { message: text, tool: call.tool }));
    return;
  }
  try {
    call.resolve(valueIn(kind, text));
  } catch (error) {
    call.reject(error);
  }
}

function cannotList(): never {
  throw new TypeError('tools cannot be listed. Use await mcp.tools() for their names.');
}

export function installTools(): void {
  const tools = new Proxy(
    {},
    {
      // JavaScript itself asks any object for `then` and `toJSON`.
      get: (_target: object, name: string | symbol): unknown =>
        typeof name === 'string' && name !== 'then' && name !== 'toJSON'
          ? (args: unknown): Promise<unknown> => request('value', name, args)
          : undefined,
      has: cannotList,
      ownKeys: cannotList,
    },
  );
  const mcp = {
    call: (name: string, args?: unknown): Promise<unknown> => request('whole', String(name), args),
    tools: (): Promise<unknown> => request('names', '', undefined),
  };
  define(globalThis, { tools, mcp });
}

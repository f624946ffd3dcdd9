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
}

/** By number. */
let pending: (PendingCall | undefined)[] = [];
let pendingCount = 0;
/** The calls before this one are not needed for the script to end. */
let firstNeeded = 0;
let neededCount = 0;

export const pendingCalls = (): number => pendingCount;
export const neededCalls = (): number => neededCount;

export function abandonCalls(): void {
  firstNeeded = pending.length;
  neededCount = 0;
}

export function dropCalls(): void {
  pending = [];
  pendingCount = 0;
  abandonCalls();
}

function request(verb: Verb, tool: string, args: unknown): Promise<unknown> {
  const error = new Error();
  return new Promise((resolve, reject) => {
    host(HOST.request, verb, tool, args === undefined ? '' : argumentsToJson(args));
    pending[pending.length] = { resolve, reject, tool, error };
    pendingCount++;
    neededCount++;
  });
}

export function answer(number: number, kind: number, text: string): void {
  const call = pending[number] as PendingCall;
  pending[number] = undefined;
  pendingCount--;
  if (number >= firstNeeded) neededCount--;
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

// `tools` and `mcp`; ../requests.ts is the other end.
import { ANSWER, HOST } from '../protocol.ts';
import type { Verb } from '../requests.ts';
import { define, host, isHandled, waitersOf } from './host.ts';
import { argumentsToJson, valueIn } from './json.ts';
import { hasLost } from './races.ts';

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  tool: string;
  /** Made at the call, since only then is the script's line known. */
  error: Error;
  promise: Promise<unknown>;
  verb: Verb;
}

/** By number. */
let pending: (PendingCall | undefined)[] = [];
/** No call before this one is pending. */
let firstPending = 0;
/** Calls of `mcp.call` that have failed with nothing waiting for them. Such a failure rejects no promise. */
let unheard: PendingCall[] = [];

const remarked: WeakSet<object> = new WeakSet();

export const hasRemark = (failure: unknown): boolean => remarked.has(failure as object);

export function hasCalls(): boolean {
  while (firstPending < pending.length && pending[firstPending] === undefined) firstPending++;
  return firstPending < pending.length;
}

/** Whether any pending call has not lost a race. */
export function needsCalls(): boolean {
  for (let number = hasCalls() ? firstPending : pending.length; number < pending.length; number++) {
    const call = pending[number];
    if (call && !hasLost(call.promise)) return true;
  }
  return false;
}

export function remarkOnUnheardCalls(): void {
  for (const { promise, tool } of unheard) {
    if (!isHandled(promise)) host(HOST.remark, `A call of ${tool} that nothing awaited has failed.`);
  }
}

/** Returns the promises of the calls. */
export function dropCalls(): unknown[] {
  const dropped = pending.flatMap((call) => call?.promise ?? []);
  pending = [];
  firstPending = 0;
  unheard = [];
  return dropped;
}

/** The outermost function makes the error, since each frame adds to its cost. */
function request(verb: Verb, tool: string, args: unknown, error: Error): Promise<unknown> {
  const { promise, resolve, reject } = Promise.withResolvers();
  try {
    host(HOST.request, verb, tool, args === undefined ? '' : argumentsToJson(args));
  } catch (problem) {
    reject(problem);
    return promise;
  }
  pending[pending.length] = { resolve, reject, tool, error, promise, verb };
  return promise;
}

/** A race that is over swallows the failures of its losers. */
function remarkIfLost({ promise, tool, error }: PendingCall): void {
  if (!hasLost(promise)) return;
  host(HOST.remark, `A call of ${tool} failed after it had lost a race.`);
  remarked.add(error);
}

export function answer(number: number, kind: number, text: string): void {
  const call = pending[number] as PendingCall;
  pending[number] = undefined;
  if (kind === ANSWER.failure) {
    remarkIfLost(call);
    call.reject(Object.assign(call.error, { message: text, tool: call.tool }));
    return;
  }
  try {
    const value = valueIn(kind, text);
    if (call.verb === 'whole' && (value as { isError?: boolean }).isError) {
      remarkIfLost(call);
      if (waitersOf(call.promise) === 0) unheard.push(call);
    }
    call.resolve(value);
  } catch (error) {
    call.reject(error);
  }
}

/** `map`, `forEach` and `Array.from` give their callback an index, or a key and the collection. */
function isFromIteration([key, collection]: unknown[]): boolean {
  return typeof key === 'number' || typeof collection === 'object';
}

function refuseFurther(further: unknown[], usage: string): Promise<never> | undefined {
  if (further.every((each) => each === undefined)) return undefined;
  return Promise.reject(new TypeError(`${usage} takes no further argument. Put a tool's options in args.`));
}

function callerOf(name: string, tools: object): (args: unknown) => Promise<unknown> {
  return function (this: unknown, args: unknown, ...further: unknown[]): Promise<unknown> {
    const isPlain = further.length === 0 || (this !== tools && isFromIteration(further));
    return (
      (isPlain ? undefined : refuseFurther(further, `tools.${name}(args)`)) ?? request('value', name, args, new Error())
    );
  };
}

function cannotList(): never {
  throw new TypeError('tools cannot be listed. Use await mcp.tools() for their names.');
}

const tools: object = new Proxy(
  {},
  {
    // JavaScript itself asks any object for `then` and `toJSON`.
    get: (_target: object, name: string | symbol): unknown =>
      typeof name === 'string' && name !== 'then' && name !== 'toJSON' ? callerOf(name, tools) : undefined,
    has: cannotList,
    ownKeys: cannotList,
  },
);
const mcp = {
  call: (name: string, args?: unknown, ...further: unknown[]): Promise<unknown> =>
    refuseFurther(further, 'mcp.call(name, args)') ?? request('whole', String(name), args, new Error()),
  tools: (...further: unknown[]): Promise<unknown> =>
    refuseFurther(further, 'mcp.tools()') ?? request('names', '', undefined, new Error()),
};
define(globalThis, { tools, mcp });

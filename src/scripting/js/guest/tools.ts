// `tools` and `mcp`; ../requests.ts is the other end.
import type * as Declared from '../globals.d.ts';
import { ANSWER, HOST } from '../protocol.ts';
import type { Verb } from '../requests.ts';
import { define, host, isHandled, waitersOf } from './host.ts';
import { argumentsToJson, valueIn } from './json.ts';
import { base64Of } from './media.ts';
import { hasLost } from './races.ts';
import { readable, valueOfResult, wholeResult } from './results.ts';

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
const pending: Map<number, PendingCall> = new Map();
let callCount = 0;
/** Calls of `mcp.call` that have failed with nothing waiting for them. Such a failure rejects no promise. */
let unheard: PendingCall[] = [];

const remarked: WeakSet<object> = new WeakSet();

export const hasRemark = (failure: unknown): boolean => remarked.has(failure as object);

export const hasCalls = (): boolean => pending.size > 0;

/** Whether any pending call has not lost a race. */
export function needsCalls(): boolean {
  if (pending.size === 0) return false;
  for (const call of pending.values()) if (!hasLost(call.promise)) return true;
  return false;
}

export function remarkOnUnheardCalls(): void {
  for (const { promise, tool } of unheard) {
    if (!isHandled(promise)) host(HOST.remark, `A call of ${tool} that nothing awaited has failed.`);
  }
}

/** Returns the promises of the calls. */
export function dropCalls(): unknown[] {
  const dropped = [...pending.values()].map((call) => call.promise);
  pending.clear();
  callCount = 0;
  unheard = [];
  return dropped;
}

/** `write_file` takes bytes as they are. */
function withEncoding(args: { content?: unknown } | undefined): unknown {
  const content = base64Of(args?.content);
  return content === undefined ? args : { ...args, content, encoding: 'base64' };
}

/** The outermost function makes the error, since each frame adds to its cost. */
function request(verb: Verb, tool: string, given: unknown, error: Error): Promise<never> {
  const { promise, resolve, reject } = Promise.withResolvers<never>();
  try {
    const args = tool === 'write_file' ? withEncoding(given as object) : given;
    host(HOST.request, verb, tool, args === undefined ? '' : argumentsToJson(args));
  } catch (problem) {
    reject(problem);
    return promise;
  }
  pending.set(callCount++, { resolve, reject, tool, error, promise, verb });
  return promise;
}

/** A race that is over swallows the failures of its losers. */
function remarkIfLost({ promise, tool, error }: PendingCall): void {
  if (!hasLost(promise)) return;
  host(HOST.remark, `A call of ${tool} failed after it had lost a race.`);
  remarked.add(error);
}

/** The headers are not listed, so that a log of the error stays short. */
function failureOf({ error, tool }: PendingCall, message: string, json: string = '{}'): Error {
  const { headers, ...fields } = JSON.parse(json);
  if (headers) define(error, { headers });
  return Object.assign(error, { message }, tool && { tool }, fields);
}

function valueFor(call: PendingCall, kind: number, json: string): unknown {
  if (call.verb === 'value' || call.verb === 'result') return valueOfResult(kind, json);
  const value = valueIn(kind, json);
  if (call.verb !== 'whole') return readable(value);
  if ((value as Declared.WholeResult).isError) {
    remarkIfLost(call);
    if (waitersOf(call.promise) === 0) unheard.push(call);
  }
  return wholeResult(value as Declared.WholeResult);
}

/** A failure may have fields for its error, as JSON. */
export function answer(number: number, kind: number, text: string, fields?: string): void {
  const call = pending.get(number) as PendingCall;
  pending.delete(number);
  if (kind === ANSWER.failure) {
    remarkIfLost(call);
    call.reject(failureOf(call, text, fields));
    return;
  }
  try {
    call.resolve(kind === ANSWER.text ? text : valueFor(call, kind, text));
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

function list(verb: Verb, further: unknown[]): Promise<never> {
  return refuseFurther(further, `mcp.${verb}()`) ?? request(verb, '', undefined, new Error());
}

function lookUp(verb: Verb, key: unknown, args?: unknown): Promise<never> {
  if (typeof key === 'string') return request(verb, '', { key, args }, new Error());
  return Promise.reject(new TypeError(`The first argument of mcp.${verb} must be a string.`));
}

const mcp: typeof Declared.mcp = {
  call: (name: string, args?: unknown, ...further: unknown[]) =>
    refuseFurther(further, 'mcp.call(name, args)') ?? request('whole', String(name), args, new Error()),
  tools: (...further: unknown[]) => list('tools', further),
  resources: (...further: unknown[]) => list('resources', further),
  prompts: (...further: unknown[]) => list('prompts', further),
  readResource: (uri: string) => lookUp('readResource', uri),
  getPrompt: (name: string, args?: object) => lookUp('getPrompt', name, args),
  result: (id: string) => lookUp('result', id),
};
define(globalThis, { tools, mcp });

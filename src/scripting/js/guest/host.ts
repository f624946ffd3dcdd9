// Everything in this folder runs inside the sandbox. The build evaluates it once, and every script starts from the result.
import { HOST, PROMISE_STATE } from '../protocol.ts';

/** The build makes the guest a function of this. */
declare const hostFunction: (purpose: number, first?: unknown, ...texts: string[]) => unknown;

export const host: typeof hostFunction = hostFunction;

const ERRORS = [Error, RangeError, SyntaxError];

/** Makes values global as the built-in ones are: they can be replaced, and are not listed. */
export function define(target: object, values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/** Uses one of ../services/serve.ts that takes texts and gives one. */
export function useTextService(name: string, ...words: string[]): string {
  const reply = host(HOST.service, name, ...words) as string;
  if (reply[0] === '+') return reply.slice(1);
  const message = reply.slice(reply.indexOf(' ') + 1);
  throw new (ERRORS.find((kind) => reply.startsWith(`-${kind.name} `)) ?? TypeError)(message);
}

/** JSON cannot hold a BigInt or every number, so those go as text in an object. */
function asNumeral(value: unknown): unknown {
  if (typeof value === 'bigint') return { bigint: String(value) };
  if (typeof value !== 'number') return value;
  if (Object.is(value, -0)) return { number: '-0' };
  return Number.isFinite(value) ? value : { number: String(value) };
}

export function useService<Result>(name: string, ...args: unknown[]): Result {
  return JSON.parse(useTextService(name, JSON.stringify(args.map(asNumeral))));
}

const stateOf = (promise: Promise<unknown>): number => host(HOST.promiseState, promise) as number;

/** Whether anything but a race has ever waited for the promise. */
export const isHandled = (promise: Promise<unknown>): boolean => (stateOf(promise) & PROMISE_STATE.handled) !== 0;

export const isSettled = (promise: Promise<unknown>): boolean => (stateOf(promise) & PROMISE_STATE.settled) !== 0;

export const waitersOf = (promise: Promise<unknown>): number => Math.floor(stateOf(promise) / PROMISE_STATE.waiter);

export interface TimerWork {
  callback: (...args: unknown[]) => void;
  args: unknown[];
}

/** A timer's callback and arguments, and the script's own globals that it names, which the host cannot find from it. */
export function rootsOf({ callback, args }: TimerWork): unknown[] {
  const words = new Set(String(callback).split(/[^\w$]+/));
  const named = Object.keys(globalThis).filter((name) => words.has(name));
  return [callback, args, ...named.map((name) => Object.getOwnPropertyDescriptor(globalThis, name)?.value)];
}

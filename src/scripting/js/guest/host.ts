// Everything in this folder runs inside the sandbox. The build evaluates it once, and every script starts from the result.
import { HOST, type Numeral } from '../protocol.ts';

export type Host = (purpose: number, first: string, second?: string, third?: string) => string;

export let host: Host;

export function connect(given: Host): void {
  host = given;
}

/** Makes values global as the built-in ones are: they can be replaced, and are not listed. */
export function define(target: object, values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/** Uses one of ../services/serve.ts that takes a text and gives one. */
export function useBulkService(name: string, input: string): string {
  const reply = host(HOST.service, name, input);
  if (reply[0] === '+') return reply.slice(1);
  const message = reply.slice(reply.indexOf(' ') + 1);
  throw reply.startsWith('-RangeError') ? new RangeError(message) : new TypeError(message);
}

function asNumeral(value: unknown): Numeral | unknown {
  if (typeof value === 'bigint') return { bigint: String(value) };
  if (typeof value !== 'number') return value;
  if (Object.is(value, -0)) return { number: '-0' };
  return Number.isFinite(value) ? value : { number: String(value) };
}

export function useService<Result>(name: string, ...args: unknown[]): Result {
  return JSON.parse(useBulkService(name, JSON.stringify(args.map(asNumeral))));
}

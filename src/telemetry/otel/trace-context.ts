// W3C's trace context and baggage. They come from callers and go on in headers, so only what is well formed is taken.
import { createHash, randomFillSync } from 'node:crypto';
import type { TraceFields } from '../../core/span.ts';
import { copyOf } from './records.ts';

const TRACEPARENT = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-|$)/;
const TRACEPARENT_LENGTH = 55;
const STATE_MEMBER = /^[\da-z][\da-z_*/@-]*=[ -<>-~]+$/;
const BAGGAGE_MEMBER = /^[\w!#$%&'*+.^`|~-]+ *=[ -~]*$/;
const MAX_TRACESTATE_LENGTH = 512;
const MAX_STATE_MEMBERS = 32;
const MAX_BAGGAGE_LENGTH = 8192;
const MAX_BAGGAGE_MEMBERS = 180;

/** What all the spans of a trace in this process share. */
export interface Trace {
  readonly traceId: string;
  readonly isSampled: boolean;
  readonly tracestate: string | undefined;
  readonly baggage: string | undefined;
}

/** A span of another process. */
export interface Remote extends Omit<Trace, 'baggage'> {
  readonly spanId: string;
}

/** The first members of a list that are valid and fit. None is ever cut. */
function membersIn(list: unknown, member: RegExp, maxLength: number, maxMembers: number): string | undefined {
  if (typeof list !== 'string') return undefined;
  const start = list.length > maxLength ? list.slice(0, Math.max(list.lastIndexOf(',', maxLength), 0)) : list;
  const members = start.split(',').map((each) => each.trim());
  const kept = members.filter((each) => member.test(each)).slice(0, maxMembers);
  return kept.length > 0 ? copyOf(kept.join(',')) : undefined;
}

export const baggageIn = (baggage: unknown): string | undefined =>
  membersIn(baggage, BAGGAGE_MEMBER, MAX_BAGGAGE_LENGTH, MAX_BAGGAGE_MEMBERS);

export function remoteIn(traceparent: unknown, tracestate: unknown): Remote | undefined {
  if (typeof traceparent !== 'string') return undefined;
  const start = copyOf(traceparent.trim().slice(0, TRACEPARENT_LENGTH + 1));
  const [, version, traceId, spanId, flags = '', more] = TRACEPARENT.exec(start) ?? [];
  // Only a later version may have more fields.
  if (traceId === undefined || spanId === undefined || (more && version === '00')) return undefined;
  const isSampled = Number.parseInt(flags, 16) % 2 === 1;
  const state = membersIn(tracestate, STATE_MEMBER, MAX_TRACESTATE_LENGTH, MAX_STATE_MEMBERS);
  return { traceId, spanId, isSampled, tracestate: state };
}

export function fieldsOf({ traceId, isSampled, tracestate, baggage }: Trace, spanId: string): TraceFields {
  return { traceparent: `00-${traceId}-${spanId}-${isSampled ? '01' : '00'}`, tracestate, baggage };
}

/** Random bytes are fetched in bulk, since each fetch has a fixed cost. */
const pool: Buffer = Buffer.alloc(4096);
let used: number = pool.length;

/** An id in hex. The same `seed` gives the same id in every process. */
export function newId(bytes: 8 | 16, seed?: string): string {
  if (seed !== undefined) return createHash('sha256').update(`${bytes} ${seed}`).digest().toString('hex', 0, bytes);
  if (used + bytes > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += bytes;
  return pool.toString('hex', used - bytes, used);
}

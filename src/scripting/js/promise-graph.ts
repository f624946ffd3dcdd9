// Reads from QuickJS's heap which promise waits for which. Nothing is recorded while a script runs, so a script pays
// only if it races, or ends with work pending. test/scripting/endings.test.ts confirms every offset.
import type { SandboxMemory } from '../engine/machine/memory.ts';
import { FATE, PROMISE_STATE } from './protocol.ts';

/** Where a structure is in the sandbox's memory, or 0 for none. */
type Address = number;

const VALUE_BYTES = 8;
export const OBJECT_TAG = -1;
const CLASS = {
  object: 1,
  array: 2,
  closure: 13,
  bound: 14,
  native: 15,
  map: 36,
  set: 37,
  promise: 52,
  resolve: 53,
  reject: 54,
  asyncClosure: 55,
  awaiter: 56,
  asyncGenerator: 60,
} as const;

// The offsets of fields, by structure. The class, the flags and the counts of a function's values are narrower than a word.
const OBJECT = { class: 10, shape: 12, properties: 16, data: 24, captured: 28, items: 28, itemCount: 32 } as const;
const MAP = { entries: 4, entryKey: 20 } as const;
const SHAPE = { propertyCount: 24 } as const;
const PROMISE = { state: 0, reactions: 4, isHandled: 20, isRace: 21 } as const;
const REACTION = { resolve: 8, handler: 24 } as const;
const ASYNC_CALL = { resolve: 8, callee: 56, slots: 64, slotsEnd: 88 } as const;
const GENERATOR = { requests: 72, requestPromise: 24 } as const;
const NATIVE = { valueCount: 5, values: 8 } as const;
const BOUND = { receiver: 8, valueCount: 16, values: 24 } as const;
const BYTECODE = { capturedCount: 42 } as const;
const VARIABLE = { value: 12 } as const;
const LIST = { next: 4 } as const;

/** How many values are searched for the functions that settle a promise. A timer that is missed is still named. */
const MAX_SEARCHED = 10_000;

export class PromiseGraph {
  readonly #memory: SandboxMemory;
  readonly #check: () => void;

  constructor(memory: SandboxMemory, check: () => void) {
    this.#memory = memory;
    this.#check = check;
  }

  /** Marks the result of a `race` or an `any`, in a byte that QuickJS leaves as padding. */
  markRace(value: Address): void {
    const promise = this.#objectAt(value);
    if (this.#classOf(promise) === CLASS.promise) this.#memory.write('\x01', this.#dataOf(promise) + PROMISE.isRace, 1);
  }

  /** In the bits of `PROMISE_STATE`. */
  stateOf(value: Address): number {
    const data = this.#dataOf(this.#objectAt(value));
    const handled = this.#memory.bytes[data + PROMISE.isHandled] === 0 ? 0 : PROMISE_STATE.handled;
    const settled = this.#word(data + PROMISE.state) === 0 ? 0 : PROMISE_STATE.settled;
    return handled + settled + PROMISE_STATE.waiter * this.#list(data + PROMISE.reactions).length;
  }

  /** Makes QuickJS forget that anything has waited for the promise. */
  unhandle(value: Address): void {
    this.#memory.write('\0', this.#dataOf(this.#objectAt(value)) + PROMISE.isHandled, 1);
  }

  /** What becomes of a call, given its promise, or of a timer, given an array of its callback and what that may use. */
  fateOf(value: Address): number {
    const object = this.#objectAt(value);
    if (this.#classOf(object) === CLASS.promise) return this.#fateOfPromises([object]);
    const held = this.#heldBy(this.#heldBy(object)[0] as Address);
    const awaited = this.#promisesSettledFrom(object).filter((promise) => this.#isAwaited(promise));
    const isPlain = !held.some((each) => this.#isClosure(each));
    if (awaited.length === 0)
      return isPlain && held.some((each) => this.#isSettler(each)) ? FATE.unheard : FATE.unawaited;
    const fate = this.#fateOfPromises(awaited);
    return fate === FATE.lostAlone && !isPlain ? FATE.lostWithWork : fate;
  }

  /** Every promise that waits, however indirectly, for a call or a timer, which is given as for `fateOf`. */
  dependentsOf(value: Address): Set<Address> {
    const object = this.#objectAt(value);
    const reached = new Set(this.#classOf(object) === CLASS.promise ? [object] : this.#promisesSettledFrom(object));
    for (const promise of reached) {
      this.#check();
      for (const reaction of this.#reactionsOf(promise))
        for (const next of this.#settledBy(reaction)) reached.add(next);
    }
    return reached;
  }

  /** The promises of the nearest `resolve` and `reject` functions that the object leads to. */
  #promisesSettledFrom(object: Address): Address[] {
    const seen = new Set<Address>();
    for (let level = [object]; level.length > 0; ) {
      const settlers = level.filter((each) => this.#isSettler(each));
      if (settlers.length > 0) return settlers.map((each) => this.#promiseOf(each));
      const holders = level;
      level = [];
      for (const holder of holders) {
        this.#check();
        for (const held of this.#heldBy(holder)) {
          if (seen.has(held) || seen.size === MAX_SEARCHED) continue;
          seen.add(held);
          level.push(held);
        }
      }
    }
    return [];
  }

  /** Follows all that waits for the promises. They have lost if every path ends at a race that is over. */
  #fateOfPromises(first: Address[]): number {
    const reached = new Set(first);
    let hasLost = false;
    for (const promise of reached) {
      this.#check();
      if (!this.#isAwaited(promise)) return FATE.needed;
      for (const reaction of this.#reactionsOf(promise)) {
        const settled = this.#settledBy(reaction);
        const awaited = settled.filter((next) => this.#isAwaited(next));
        for (const next of awaited) reached.add(next);
        if (settled.some((next) => this.#isFinishedRace(next))) hasLost = true;
        // A bare `catch` has no handler here, and does not wait for the value.
        else if (awaited.length === 0 && this.#objectAt(reaction + REACTION.handler) !== 0) return FATE.needed;
      }
    }
    if (!hasLost) return FATE.needed;
    return reached.size > first.length ? FATE.lostWithWork : FATE.lostAlone;
  }

  /** The promises that a reaction's handler may fulfil, with the promise that `then` returned. */
  #settledBy(reaction: Address): Address[] {
    const handler = this.#objectAt(reaction + REACTION.handler);
    return [this.#objectAt(reaction + REACTION.resolve), ...this.#heldBy(handler)].flatMap((held): Address[] => {
      if (this.#classOf(held) === CLASS.resolve) return [this.#promiseOf(held)];
      if (this.#classOf(held) !== CLASS.asyncGenerator || this.#classOf(handler) !== CLASS.native) return [];
      const requests = this.#list(this.#dataOf(held) + GENERATOR.requests);
      return requests.map((request) => this.#objectAt(request + GENERATOR.requestPromise));
    });
  }

  /** The objects that a function can use when it is called, or those in an object or a collection. */
  #heldBy(object: Address): Address[] {
    const { bytes } = this.#memory;
    const data = this.#dataOf(object);
    switch (this.#classOf(object)) {
      case CLASS.resolve:
      case CLASS.reject:
        return [object];
      case CLASS.bound:
        return [
          ...this.#heldBy(this.#objectAt(data)),
          this.#objectAt(data + BOUND.receiver),
          ...this.#objectsAt(data + BOUND.values, this.#word(data + BOUND.valueCount)),
        ];
      case CLASS.native:
        return this.#objectsAt(data + NATIVE.values, bytes.readUInt8(data + NATIVE.valueCount));
      case CLASS.closure:
      case CLASS.asyncClosure: {
        const variables = this.#word(object + OBJECT.captured);
        return Array.from({ length: bytes.readUInt16LE(data + BYTECODE.capturedCount) }, (_, index) =>
          this.#objectAt(this.#word(this.#word(variables + 4 * index) + VARIABLE.value)),
        );
      }
      case CLASS.awaiter: {
        const slots = this.#word(data + ASYNC_CALL.slots);
        return [
          this.#objectAt(data + ASYNC_CALL.resolve),
          ...this.#heldBy(this.#objectAt(data + ASYNC_CALL.callee)),
          ...this.#objectsAt(slots, (this.#word(data + ASYNC_CALL.slotsEnd) - slots) / VALUE_BYTES),
        ];
      }
      case CLASS.object: {
        const count = this.#word(this.#word(object + OBJECT.shape) + SHAPE.propertyCount);
        return this.#objectsAt(this.#word(object + OBJECT.properties), count);
      }
      case CLASS.array:
        return this.#objectsAt(this.#word(object + OBJECT.items), this.#word(object + OBJECT.itemCount));
      case CLASS.map:
      case CLASS.set:
        return this.#list(data + MAP.entries).flatMap((entry) => this.#objectsAt(entry + MAP.entryKey, 2));
      default:
        return [];
    }
  }

  #isClosure(object: Address): boolean {
    return this.#classOf(object) === CLASS.closure || this.#classOf(object) === CLASS.asyncClosure;
  }

  #isSettler(object: Address): boolean {
    return this.#classOf(object) === CLASS.resolve || this.#classOf(object) === CLASS.reject;
  }

  #promiseOf(settler: Address): Address {
    return this.#objectAt(this.#dataOf(settler));
  }

  /** A promise that has settled has no reactions left. */
  #isAwaited(promise: Address): boolean {
    const head = this.#dataOf(promise) + PROMISE.reactions;
    return this.#word(head + LIST.next) !== head;
  }

  #isFinishedRace(promise: Address): boolean {
    const data = this.#dataOf(promise);
    return this.#memory.bytes[data + PROMISE.isRace] === 1 && this.#word(data + PROMISE.state) !== 0;
  }

  #reactionsOf(promise: Address): Address[] {
    return this.#list(this.#dataOf(promise) + PROMISE.reactions);
  }

  #list(head: Address): Address[] {
    const entries: Address[] = [];
    for (let at = this.#word(head + LIST.next); at !== head; at = this.#word(at + LIST.next)) entries.push(at);
    return entries;
  }

  #objectsAt(values: Address, count: number): Address[] {
    const length = Math.min(count, MAX_SEARCHED);
    return Array.from({ length }, (_, index) => this.#objectAt(values + VALUE_BYTES * index));
  }

  #objectAt(value: Address): Address {
    return this.#memory.readWord(value + 4) === OBJECT_TAG ? this.#word(value) : 0;
  }

  #classOf(object: Address): number {
    return object === 0 ? 0 : this.#memory.bytes.readUInt16LE(object + OBJECT.class);
  }

  #dataOf(object: Address): Address {
    return this.#word(object + OBJECT.data);
  }

  #word(address: Address): number {
    return this.#memory.readWord(address) >>> 0;
  }
}

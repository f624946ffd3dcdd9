// Follows `$ref` inside one schema. Nothing is ever fetched.
import { isObject, type JsonObject } from '../../base/json.ts';
import { follow } from '../../core/schema.ts';

/** The checks for cycles in one schema give up after this many subschemas together. */
const MAX_CYCLE_STEPS = 5000;

export class References {
  readonly root: JsonObject;
  readonly #targets: Map<string, unknown> = new Map();
  readonly #verdicts: Map<JsonObject, boolean> = new Map();
  #stepsLeft = MAX_CYCLE_STEPS;

  constructor(root: JsonObject) {
    this.root = root;
  }

  resolve(reference: string): unknown {
    if (!this.#targets.has(reference)) this.#targets.set(reference, follow(this.root, reference));
    return this.#targets.get(reference);
  }

  /** Whether a schema may lead to itself with no object or array in between. TypeScript refuses `type A = A | B`. */
  mayBeCircular(schema: JsonObject): boolean {
    const verdict = this.#verdicts.get(schema) ?? this.#mayReachItself(schema);
    this.#verdicts.set(schema, verdict);
    return verdict;
  }

  #mayReachItself(schema: JsonObject): boolean {
    const reached = new Set([schema]);
    for (const { $ref, anyOf, oneOf, allOf } of reached) {
      const referred = typeof $ref === 'string' ? [this.resolve($ref)] : [];
      for (const parts of [referred, anyOf, oneOf, allOf].filter(Array.isArray)) {
        for (const part of parts) {
          if (part === schema || --this.#stepsLeft < 0) return true;
          if (isObject(part)) reached.add(part);
        }
      }
    }
    return false;
  }
}

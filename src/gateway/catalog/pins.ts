// The definitions that were accepted from each pinned server. Every later release must read every format of them.
import { isObject } from '../../base/json.ts';
import { checkFormat } from '../../store/format.ts';
import type { Mirror, Store } from '../../store/store.ts';

/** The JSON text of each definition, under `instructions`, or its kind and name, as in `tool NAME`. */
export type Definitions = Record<string, string>;

export interface PinRecord {
  /** Format 1 is from before prompts and resources were pinned. */
  format: 1 | 2;
  id: string;
  definitions: Definitions;
}

function readPin(json: unknown, id: string): PinRecord {
  checkFormat(json, 2, 'a pin');
  const { definitions } = json;
  const isWhole = isObject(definitions) && Object.values(definitions).every((text) => typeof text === 'string');
  if (!isWhole || json.id !== id) throw new Error(`it is not the pin of ${id}`);
  return json as unknown as PinRecord;
}

/** Nothing is read or watched until a server is pinned. */
export class Pins {
  readonly #store: Mirror<PinRecord>;
  #isOpen = false;

  constructor(store: Store, onChange: () => void) {
    this.#store = store.mirror('pins', readPin, (_ids, isFirstRead) => {
      if (!isFirstRead) onChange();
    });
  }

  get store(): Mirror<PinRecord> {
    if (!this.#isOpen) {
      this.#isOpen = true;
      this.#store.refresh();
      this.#store.watch();
    }
    return this.#store;
  }

  /** Includes those that are damaged. Starts no watcher. */
  get names(): string[] {
    this.#store.refresh();
    return [...this.#store.records.keys(), ...this.#store.damaged.keys()];
  }

  /** Starts no watcher. */
  has(name: string): boolean {
    this.#store.refresh(name);
    return this.#store.records.has(name) || this.#store.damaged.has(name);
  }

  close(): void {
    this.#isOpen = true;
    this.#store.close();
  }
}

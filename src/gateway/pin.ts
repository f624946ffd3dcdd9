import { stringifyExact, withDigitsOf } from '../base/exact-json.ts';
import { isObject } from '../base/json.ts';
import { log } from '../base/log.ts';
import { quoted } from '../protocol/jsonrpc.ts';
import type { Catalog } from './catalog.ts';
import type { ServerConfig } from './format.ts';
import { isOffered } from './names.ts';
import type { Definitions, PinRecord, Pins } from './pins.ts';

const INSTRUCTIONS = 'instructions';
const TOOL = 'tool ';
const MAX_NAMES_LOGGED = 10;

/** The order of keys means nothing, and some servers change it at every start. */
function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return withDigitsOf(value, value.map(withSortedKeys));
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return withDigitsOf(value, Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])])));
}

function definitionsOf({ tools, instructions }: Catalog): Definitions {
  const entries = tools.map((tool) => [TOOL + tool.name, stringifyExact(withSortedKeys(tool))]);
  if (instructions) entries.push([INSTRUCTIONS, JSON.stringify(instructions)]);
  return Object.fromEntries(entries);
}

/** One catalog, set beside one record. */
export interface Comparison {
  fetched: Catalog;
  record: PinRecord | undefined;
  /** The catalog without what differs. */
  passed: Catalog;
  passedNames: Set<string>;
  /** What differs, and would otherwise be offered. */
  withheld: Definitions;
  withheldNames: string[];
}

/** Withholds whatever in one server's catalog differs from its record. */
export class Pin {
  readonly #config: ServerConfig;
  readonly #pins: Pins;
  #last: Comparison | undefined;

  constructor(config: ServerConfig, pins: Pins) {
    this.#config = config;
    this.#pins = pins;
  }

  /** A damaged record counts, so that it is never made again unseen. */
  get isRecorded(): boolean {
    const { store } = this.#pins;
    store.refresh();
    return store.records.has(this.#config.id) || store.damaged.has(this.#config.id);
  }

  get howToAccept(): string {
    const { id, instance } = this.#config;
    const see = `See the difference with: pinion mcp diff ${id}`;
    if (instance === undefined) return see;
    return `${see}. If that shows none, only this credential's instance differs. Start it afresh with: pinion mcp restart ${id}`;
  }

  /** Records the first whole catalog. Of two processes that race, one wins, and the other is held to its record. */
  async recordIfFirst(catalog: Catalog): Promise<void> {
    if (this.isRecorded || catalog.failedLists?.includes('tools')) return;
    const { id } = this.#config;
    try {
      const isMade = await this.#pins.store.create(id, { format: 1, id, definitions: definitionsOf(catalog) });
      if (isMade) log('info', `the server ${id} is pinned, with ${catalog.tools.length} tools`);
    } catch (error) {
      log('warning', `the server ${id} could not be pinned, so its tools are withheld: ${(error as Error).message}`);
    }
  }

  compare(fetched: Catalog): Comparison {
    const record = this.#pins.store.records.get(this.#config.id);
    const last = this.#last;
    if (last?.fetched === fetched && last.record === record) return last;
    const differing = Object.entries(definitionsOf(fetched)).filter(([key, text]) => record?.definitions[key] !== text);
    const keys = new Set(differing.map(([key]) => key));
    const tools = fetched.tools.filter(({ name }) => !keys.has(TOOL + name));
    const isWanted = (key: string): boolean => key === INSTRUCTIONS || isOffered(key.slice(TOOL.length), this.#config);
    const withheld = Object.fromEntries(differing.filter(([key]) => isWanted(key)));
    this.#last = {
      fetched,
      record,
      passed: { ...fetched, tools, instructions: keys.has(INSTRUCTIONS) ? undefined : fetched.instructions },
      passedNames: new Set(tools.map(({ name }) => name)),
      withheld,
      withheldNames: fetched.tools.map(({ name }) => name).filter((name) => TOOL + name in withheld),
    };
    if (JSON.stringify(withheld) !== JSON.stringify(last?.withheld)) this.#logWithheld(Object.keys(withheld));
    return this.#last;
  }

  #logWithheld(keys: string[]): void {
    if (keys.length === 0) return;
    const named = keys.slice(0, MAX_NAMES_LOGGED).map((key) => quoted(key));
    const rest = keys.length > named.length ? ` and ${keys.length - named.length} more` : '';
    const what = `${named.join(', ')}${rest}`;
    log('warning', `the server ${this.#config.id} differs from its pin. Withheld: ${what}. ${this.howToAccept}`);
  }
}

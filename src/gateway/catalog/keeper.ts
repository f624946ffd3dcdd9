import { stringifyExactCopies } from '../../base/exact-json.ts';
import { because } from '../../base/reasons.ts';
import type { ServerConfig } from '../settings/format.ts';
import { type Catalog, type CatalogStore, lacksTools, withoutAccount } from './catalog.ts';
import type { ServerTool } from './normalize.ts';
import { type Comparison, Pin } from './pin.ts';
import type { Pins } from './pins.ts';

/** Keeps one server's catalog, in memory and on disk, and holds it to the server's pin. */
export class CatalogKeeper {
  readonly pin: Pin | undefined;
  /** All that the server listed, whatever its pin withholds. */
  fetched: Catalog | undefined;
  /** When the catalog on disk expires, in milliseconds since 1970. */
  storedExpiry: number | undefined;
  readonly #config: ServerConfig;
  readonly #cache: CatalogStore;
  readonly #onChange: () => void;

  constructor(config: ServerConfig, { cache, pins }: { cache: CatalogStore; pins: Pins }, onChange: () => void) {
    this.#config = config;
    this.#cache = cache;
    this.#onChange = onChange;
    this.pin = config.pin ? new Pin(config, pins) : undefined;
    // A pin is made from what the server says now, and not from what it once said.
    const cached = this.pin?.isRecorded === false ? undefined : cache.read(config);
    this.storedExpiry = cached?.expiresAt;
    this.fetched = cached?.expiresAt === undefined ? cached : { ...cached, expiresAt: undefined };
  }

  get catalog(): Catalog | undefined {
    return this.comparison?.passed ?? this.fetched;
  }

  /** Only a pinned server that has run has a comparison. */
  get comparison(): Comparison | undefined {
    return this.fetched && this.pin?.compare(this.fetched);
  }

  /** What the pin withholds, as in `tool NAME`. */
  get withheld(): string[] {
    return Object.keys(this.comparison?.withheld ?? {});
  }

  findTool(name: string): ServerTool | undefined {
    return this.catalog?.tools.find((tool) => tool.name === name);
  }

  /** A call that was let in on a cached catalog may find, once the server has started, that its tool has changed. */
  refusalOf(name: string, kind: 'tool' | 'prompt'): Error | undefined {
    if (this.pin === undefined || this.comparison?.passedKeys.has(`${kind} ${name}`)) return undefined;
    const problem = `its ${kind} ${name} differs from its pin, and is withheld.`;
    return because('withheld', new Error(`${problem} ${this.pin.howToAccept}`));
  }

  /** Takes what the server has just listed. */
  async accept(catalog: Catalog, expiresAt?: number): Promise<void> {
    // What one credential's instance lists may come of its state, so it is only held to the pin.
    if (this.pin && this.#config.instance === undefined) await this.pin.recordIfFirst(catalog);
    const isChanged =
      this.fetched === undefined || stringifyExactCopies(catalog) !== stringifyExactCopies(this.fetched);
    if (isChanged) {
      this.fetched = catalog;
      this.#onChange();
    }
    const isWorthStoring = isChanged || expiresAt !== this.storedExpiry;
    this.storedExpiry = expiresAt;
    if (isWorthStoring && !lacksTools(catalog)) await this.#cache.write(this.#config, { ...catalog, expiresAt });
  }

  /** Forgets what another account was shown. The tools stay, so that a call of one can say how to sign in. */
  async signInIsNow(loginId: string | undefined): Promise<void> {
    if (this.fetched?.loginId === undefined || this.fetched.loginId === loginId) return;
    this.fetched = withoutAccount(this.fetched);
    this.#onChange();
    await this.#cache.write(this.#config, this.fetched);
  }
}

import { sharedNow } from '../../base/clock.ts';
import type { Caller } from '../../core/caller.ts';

/** Some ten thousand JWTs. A token that falls out is only verified again. */
const MAX_BYTES = 8 * 2 ** 20;
const ENTRY_BYTES = 128;

/** Access tokens that were found good, by their `Authorization` header, so that a request costs one look-up. */
export class VerifiedTokens {
  readonly #entries: Map<string, { caller: Caller; until: number }> = new Map();
  #bytes = 0;

  find(header: string): Caller | undefined {
    const entry = this.#entries.get(header);
    return entry && !entry.caller.owner.ended && sharedNow() < entry.until ? entry.caller : undefined;
  }

  add(header: string, caller: Caller, until: number): void {
    this.#delete(header);
    this.#entries.set(header, { caller, until });
    this.#bytes += ENTRY_BYTES + header.length;
    for (const [oldest] of this.#entries) {
      if (this.#bytes <= MAX_BYTES && this.find(oldest)) return;
      this.#delete(oldest);
    }
  }

  clear(): void {
    this.#entries.clear();
    this.#bytes = 0;
  }

  #delete(header: string): void {
    if (this.#entries.delete(header)) this.#bytes -= ENTRY_BYTES + header.length;
  }
}

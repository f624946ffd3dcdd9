import type { Caller } from '../../core/caller.ts';

/** Some ten thousand JWTs. A token that falls out is only verified again. */
const MAX_BYTES = 8 * 2 ** 20;
const ENTRY_BYTES = 128;

/** Access tokens that were found good, so that a request costs one look-up. */
export class VerifiedTokens {
  readonly #entries: Map<string, { caller: Caller; until: number }> = new Map();
  #bytes = 0;

  find(token: string): Caller | undefined {
    const entry = this.#entries.get(token);
    return entry && !entry.caller.owner.ended && Date.now() < entry.until ? entry.caller : undefined;
  }

  add(token: string, caller: Caller, until: number): void {
    this.#delete(token);
    this.#entries.set(token, { caller, until });
    this.#bytes += ENTRY_BYTES + token.length;
    for (const [oldest] of this.#entries) {
      if (this.#bytes <= MAX_BYTES && this.find(oldest)) return;
      this.#delete(oldest);
    }
  }

  clear(): void {
    this.#entries.clear();
    this.#bytes = 0;
  }

  #delete(token: string): void {
    if (this.#entries.delete(token)) this.#bytes -= ENTRY_BYTES + token.length;
  }
}

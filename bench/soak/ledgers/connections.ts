import { type Code, type Tokens, tokensIn } from '../../oauth.ts';
import { PERSON, type Scene } from '../scene.ts';
import type { Ledger } from './ledger.ts';

/** Each connection is refreshed at every start, so there are few. */
const KEPT = 4;

/** OAuth clients. One is taken from `#idle` while it is worked on, so no two requests race for its tokens. */
export class Connections implements Ledger {
  readonly writers: number = 2;
  readonly #idle: Tokens[] = [];
  /** Those with a request that has had no answer. */
  readonly #redeeming: Set<Code> = new Set();
  readonly #refreshing: Set<Tokens> = new Set();
  readonly #revoking: Set<Tokens> = new Set();
  readonly #revoked: Tokens[] = [];
  #revokedChecked = 0;
  #signIns = 0;
  #refreshes = 0;
  #interrupted = 0;

  async work(scene: Scene): Promise<void> {
    if (this.#idle.length < KEPT) return this.#signIn(scene);
    const tokens = this.#idle.shift() as Tokens;
    return scene.below(3) === 0 ? this.#revoke(scene, tokens) : this.#refresh(scene, tokens);
  }

  async verify(scene: Scene, isLast: boolean): Promise<void> {
    const { oauth } = scene;
    this.#interrupted += this.#redeeming.size + this.#refreshing.size + this.#revoking.size;
    for (const code of this.#redeeming) await this.#redeemAgain(scene, code);
    // A client whose answer was lost still has the pair from before, and repeats its request.
    for (const tokens of [...this.#idle.splice(0), ...this.#refreshing]) {
      await oauth.expectAccepted(tokens);
      await this.#refresh(scene, tokens);
      await oauth.expectAccepted(this.#idle.at(-1) as Tokens);
    }
    for (const tokens of this.#revoked.slice(isLast ? 0 : this.#revokedChecked)) await oauth.expectRevoked(tokens);
    this.#revokedChecked = this.#revoked.length;
    for (const tokens of this.#revoking) await this.#revoke(scene, tokens);
  }

  summary(): string {
    const counts = `${this.#signIns} sign-ins, ${this.#refreshes} refreshes and ${this.#revoked.length} revocations`;
    return `all ${counts} held, and ${this.#interrupted} requests that were cut off could be repeated`;
  }

  async #signIn({ oauth }: Scene): Promise<void> {
    const code = await oauth.consent(PERSON);
    this.#redeeming.add(code);
    this.#idle.push(await oauth.redeem(code));
    this.#redeeming.delete(code);
    this.#signIns++;
  }

  /** The code was acknowledged, so it must be known: either it is still good, or the lost request has spent it. */
  async #redeemAgain({ oauth }: Scene, code: Code): Promise<void> {
    const answer = await oauth.tryToRedeem(code);
    if (!answer.body.includes('used before')) this.#idle.push(tokensIn(answer, code));
    this.#redeeming.delete(code);
  }

  async #refresh({ oauth }: Scene, tokens: Tokens): Promise<void> {
    this.#refreshing.add(tokens);
    this.#idle.push(await oauth.refresh(tokens));
    this.#refreshing.delete(tokens);
    this.#refreshes++;
  }

  async #revoke({ oauth }: Scene, tokens: Tokens): Promise<void> {
    this.#revoking.add(tokens);
    await oauth.revoke(tokens.refresh_token);
    this.#revoking.delete(tokens);
    this.#revoked.push(tokens);
  }
}

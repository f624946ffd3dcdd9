import { expect } from '../../client.ts';
import { js, parked } from '../requests.ts';
import type { Scene } from '../scene.ts';
import type { Ledger } from './ledger.ts';

const COUNT = js('await tools.echo({text: "a"}); return globalThis.uses = (globalThis.uses ?? 0) + 1', {
  session: 'counted',
});

/** Sessions and parked scripts live only in memory. Each server must start with none, and lose none while it lives. */
export class Scripts implements Ledger {
  readonly writers: number = 1;
  #uses = 0;
  #resumed = 0;

  async work({ call, below, next }: Scene): Promise<void> {
    const n = next();
    await Promise.all([
      expect(call(...COUNT), String(++this.#uses)),
      expect(call(...parked(n, 1 + below(30))), String(n)),
    ]);
    this.#resumed++;
  }

  verify(scene: Scene): Promise<void> {
    this.#uses = 0;
    return this.work(scene);
  }

  summary(): string {
    return `${this.#resumed} parked scripts went on rightly, and no session outlived its server`;
  }
}

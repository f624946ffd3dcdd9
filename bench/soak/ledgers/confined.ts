import { waitUntil } from '../../../src/base/waiting.ts';
import { expect } from '../../client.ts';
import { confinedProcesses } from '../confined-child.ts';
import type { Scene } from '../scene.ts';
import type { Ledger } from './ledger.ts';

const EXIT_LIMIT_MS = 10_000;

/** A confined child that is called and restarted, so that kills also come while its sandbox is being set up. */
export class Confined implements Ledger {
  readonly writers: number = 1;
  readonly #dataFlag: string;
  #replies = 0;

  constructor(dataFlag: string) {
    this.#dataFlag = dataFlag;
  }

  async work(scene: Scene): Promise<void> {
    if (scene.below(10) === 0) await expect(scene.call('sbin__mcp_restart', { server_id: 'confined' }), /restarted/);
    await this.verify(scene);
  }

  async verify({ call, next }: Scene): Promise<void> {
    const text = String(next());
    await expect(call('mcp__confined__echo', { text }), text);
    this.#replies++;
  }

  async afterKill(): Promise<void> {
    await waitUntil(() => confinedProcesses(this.#dataFlag).length === 0, EXIT_LIMIT_MS);
    const left = confinedProcesses(this.#dataFlag);
    if (left.length > 0) throw new Error(`Processes of a confined child outlived the server: ${left}`);
  }

  summary(): string {
    return `a confined child gave ${this.#replies} right replies, and none of its processes outlived a server`;
  }
}

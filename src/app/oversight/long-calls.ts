// Puts a write into the history as `interrupted` if Pinion is killed under it. A short call is spared the cost.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Chain } from '../../base/chain.ts';
import { nowMs } from '../../base/clock.ts';
import { logBug } from '../../base/log.ts';
import type { Call } from '../../core/call.ts';
import type { Store } from '../../store/store.ts';
import type { History } from '../../telemetry/history/history.ts';
import type { RunningCalls } from '../../telemetry/running-calls.ts';

const LONG_MS = 250;
const MOST_AT_ONCE = 100;

const folderIn = (dataDir: string): string => join(dataDir, 'running-calls/history');

async function runningCallsIn(dataDir: string): Promise<RunningCalls> {
  return new (await import('../../telemetry/running-calls.ts')).RunningCalls(folderIn(dataDir));
}

/** Stores the records of the calls that were running in instances which have since died. */
export async function recordInterrupted(dataDir: string, store: Store): Promise<void> {
  if (!existsSync(folderIn(dataDir)) || readdirSync(folderIn(dataDir)).length === 0) return;
  const running = await runningCallsIn(dataDir);
  await running.recover(async (lines) => (await store.history()).append(lines.map((line) => JSON.parse(line))));
}

export class LongCalls {
  readonly #dataDir: string;
  readonly #history: () => Promise<History>;
  /** The waiting calls that may yet need a line. */
  readonly #young: Chain<Call> = new Chain();
  #running: RunningCalls | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(dataDir: string, history: () => Promise<History>) {
    this.#dataDir = dataDir;
    this.#history = history;
  }

  add(call: Call): () => void {
    const link = this.#young.add(call);
    this.#lookSoon();
    return (): void => {
      this.#young.remove(link);
      this.#running?.remove(call);
    };
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    while (this.#young.shift());
    await this.#running?.close();
  }

  #lookSoon(): void {
    this.#timer ??= setTimeout(async () => {
      await this.#look().catch(logBug);
      this.#timer = undefined;
      if (this.#young.size > 0) this.#lookSoon();
    }, LONG_MS).unref();
  }

  async #look(): Promise<void> {
    const isLong = (call: Call): boolean => call.isAdmitted && nowMs() - call.began >= LONG_MS;
    // A script has no effect but that of its calls. A run's calls are recorded from its journal, by whoever takes it up.
    const needsLine = (call: Call): boolean => call.mayWrite && !call.target?.delegates && !call.client?.run;
    for (const link of this.#young.links) if (isLong(link.member) && !needsLine(link.member)) this.#young.remove(link);
    if (!this.#young.members.some(isLong)) return;
    const history = await this.#history();
    this.#running ??= await runningCallsIn(this.#dataDir);
    const writes = this.#young.links.filter(({ member }) => isLong(member) && needsLine(member));
    for (const link of writes.slice(0, MOST_AT_ONCE)) {
      this.#young.remove(link);
      this.#running.add(link.member, `${JSON.stringify(history.ifInterrupted(link.member))}\n`);
    }
  }
}

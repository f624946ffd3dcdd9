// Fetches a server's lists for a caller: when they are unknown or expired, or before a name that they lack is refused.
import { memoized } from '../../base/memo.ts';
import { withTimeout } from '../../base/waiting.ts';
import type { Server } from '../server.ts';
import type { McpSupervisor } from '../supervision/supervisor.ts';

/** Each reason may cause this many fetches from a server at once, and then one in each period. */
const BURST = 3;
const PERIOD_MS = { asking: 5000, starting: 60_000 } as const;
/** A name that may just as well be a typo is not refused later than this, and a list is not held up longer. */
const WAIT_MS = 3000;
/** Well under the 10 s that some hosts allow for their first list. */
const FIRST_WAIT_MS = 5000;

/** Lets callers share one fetch, and bounds how many they can cause. */
class Allowance {
  #fetching: Promise<void> | undefined;
  /** When the whole burst is available again. */
  #fullAt = 0;

  get isBusy(): boolean {
    return this.#fetching !== undefined;
  }

  /** Gives `undefined` if the allowance is used up, and otherwise a promise that never rejects. */
  run(periodMs: number, fetch: () => Promise<unknown>): Promise<void> | undefined {
    const now = performance.now();
    if (this.#fetching || this.#fullAt - now > (BURST - 1) * periodMs) return this.#fetching;
    this.#fullAt = Math.max(this.#fullAt, now) + periodMs;
    const end = (): void => {
      this.#fetching = undefined;
    };
    this.#fetching = fetch().then(end, end);
    return this.#fetching;
  }
}

interface Rechecks {
  names: Allowance;
  lists: Allowance;
  listWait?: Promise<void>;
}

const rechecksOf = memoized((_: McpSupervisor): Rechecks => ({ names: new Allowance(), lists: new Allowance() }));
/** A server's first start is waited for once, so one that hangs does not slow every list. */
const firstWaits: WeakMap<Server, Promise<unknown> | undefined> = new WeakMap();

async function relist(supervisor: McpSupervisor): Promise<void> {
  await supervisor.relist();
  await (supervisor.starting ?? supervisor.lists.refreshed);
}

/** Whether to ask a server about a name. Without its prefix, a name starts it only once, since it may be any typo. */
export function mayHaveMore({ config, supervisor, isAbsent, isScoped }: Server, isClaimed: boolean): boolean {
  if (supervisor === undefined || isAbsent || supervisor.state === 'disconnected') return false;
  if (isClaimed) return true;
  return supervisor.isReady ? !isScoped : config.auto_start && !supervisor.lists.hasFetched;
}

/** Resolves when the server has been asked, or at once if it has been asked too often. Never rejects. */
export async function askAboutName({ supervisor, isScoped }: Server, isClaimed: boolean): Promise<void> {
  if (supervisor === undefined) return;
  // A server that is started for this stays, since its new tool is about to be called.
  const fetch = (): Promise<unknown> => (supervisor.isReady || isScoped ? relist(supervisor) : supervisor.use());
  const asking = rechecksOf(supervisor).names.run(PERIOD_MS.asking, fetch);
  if (asking) await (isClaimed ? asking : withTimeout(asking, WAIT_MS, undefined));
}

/** What a list should wait for, if anything. A fetch that hangs is waited for only once. */
export function renewIfExpired({ config, supervisor, isScoped }: Server): Promise<void> | undefined {
  if (!supervisor?.lists.hasExpired) return undefined;
  const isStartable = supervisor.state === 'idle' && config.auto_start;
  if (!(supervisor.isReady || isStartable || supervisor.starting)) return undefined;
  const own = rechecksOf(supervisor);
  if (own.lists.isBusy) return own.listWait;
  const startsProcess = config.url === undefined && (isScoped || !supervisor.isReady);
  const fetching = own.lists.run(startsProcess ? PERIOD_MS.starting : PERIOD_MS.asking, () => relist(supervisor));
  if (fetching === undefined) return undefined;
  own.listWait = withTimeout(fetching, WAIT_MS, undefined).then(() => {
    own.listWait = undefined;
  });
  return own.listWait;
}

/** What a list should wait for while the server's tools are not known, since many clients list only once. */
export function firstStartOf(server: Server): Promise<unknown> | undefined {
  if (firstWaits.has(server)) return firstWaits.get(server);
  // A list may come before Pinion has started its servers.
  const start = server.backend.autoStart();
  if (start === undefined) return undefined;
  const waited = withTimeout(Promise.allSettled([start]), FIRST_WAIT_MS, undefined);
  const wait = waited.then(() => firstWaits.set(server, undefined));
  firstWaits.set(server, wait);
  return wait;
}

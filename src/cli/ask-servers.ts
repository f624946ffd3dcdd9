import { UserError } from '../base/user-error.ts';
import type { Settings } from '../config/options.ts';
import { openReadyStore } from '../store/open.ts';
import { peersOf } from '../store/peers.ts';
import { askEverywhere } from '../transport/control.ts';

/** The answers of the Pinions that run on the store, on any machine: of all, or only of the first. */
export async function askServers(
  settings: Settings,
  request: unknown,
  all: boolean,
  topic?: string,
): Promise<unknown[]> {
  const { dataDir } = settings;
  const store = await openReadyStore(settings);
  try {
    return await askEverywhere({ dataDir, peers: peersOf(store) }, request, all, topic);
  } catch (error) {
    if (error instanceof UserError) throw error;
    const place = store.spansMachines ? 'the database' : dataDir;
    throw new UserError(`Cannot ask the servers on ${place}: ${(error as Error).message}.`);
  } finally {
    await store.close();
  }
}

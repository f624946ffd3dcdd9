// The thread that answers one large request for CSV, YAML or a hash from tclsh.
import { parentPort, workerData } from 'node:worker_threads';
import type { Guard } from '../../data/allowance.ts';
import { Stop } from '../../engine/stop.ts';
import { JsonCommands } from '../commands/json.ts';
import { answerLocally } from '../commands/local.ts';

const { words, memoryBytes } = workerData as { words: string[]; memoryBytes: number };

/** The main thread has taken the memory, and ends this thread with the script. */
const guard: Guard = {
  check(): void {},
  reserveHost(): void {},
  reserveHeap(bytes: number): void {
    if (bytes > memoryBytes) throw new Stop('memory');
  },
};

try {
  parentPort?.postMessage(answerLocally(words, new JsonCommands(), guard));
} catch (error) {
  // To end with no answer says that the memory limit was reached.
  if (!(error instanceof Stop)) throw error;
}

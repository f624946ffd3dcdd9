import { closeSync, statSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { builtFile } from '../base/product.ts';
import { Semaphore } from '../base/semaphore.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';
import { FileError } from './file-error.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';

/** What a search worker is given. */
export interface Search {
  policy: PathPolicy;
  root: ResolvedPath;
  glob: string | undefined;
  pattern: string | undefined;
}

const MAX_RESULTS = 500;
const TIME_LIMIT_MS = 20_000;
const searchSlots = new Semaphore(4, 64);

function runWorker(search: Search, signal: AbortSignal): Promise<string[]> {
  const worker = new Worker(builtFile('search-worker.cjs'), { workerData: search, env: {}, execArgv: [] });
  const lines: string[] = [];
  let stopped = false;
  const stop = (why: string): void => {
    if (!stopped) lines.push(`[Stopped ${why}. Narrow the path, the glob or the pattern.]`);
    stopped = true;
    void worker.terminate();
  };
  const cancel = (): void => stop('by the caller');
  const timer = setTimeout(() => stop(`after ${TIME_LIMIT_MS / 1000} s`), TIME_LIMIT_MS);
  signal.addEventListener('abort', cancel);
  worker.on('message', (line: string) => {
    if (stopped || lines.length === MAX_RESULTS) stop(`at ${MAX_RESULTS} results`);
    else lines.push(line);
  });
  const finished = new Promise<string[]>((resolve, reject) => {
    worker.on('error', reject);
    worker.on('exit', () => resolve(lines));
  });
  return finished.finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', cancel);
  });
}

/** Each search has a thread of its own, so that a pattern which takes for ever can be stopped. */
export async function searchFiles(
  guard: PathGuard,
  search: Omit<Search, 'policy'>,
  signal: AbortSignal,
): Promise<string> {
  const isFile = statSync(search.root.real, { throwIfNoEntry: false })?.isFile();
  // Opened only to fail early, with the guard's message, if the root cannot be searched.
  const { descriptor } = guard.open(search.root, isFile ? 'file' : 'directory');
  closeSync(descriptor);
  const slot = await searchSlots.acquire(performance.now() + TIME_LIMIT_MS, signal);
  if (slot !== 'acquired') throw new FileError('Too many searches are running.', 'Try again.');
  try {
    const lines = await runWorker({ ...search, policy: guard.policy }, signal);
    return lines.join('\n') || 'No matches.';
  } finally {
    searchSlots.release();
  }
}

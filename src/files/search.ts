import { closeSync, statSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { builtFile } from '../base/product.ts';
import { Semaphore } from '../base/semaphore.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';
import { FileError } from './file-error.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';

export interface Search {
  policy: PathPolicy;
  root: ResolvedPath;
  glob: string | undefined;
  pattern: string | undefined;
}

const MAX_RESULTS = 500;
const TIME_LIMIT_MS = 20_000;
const running = new Semaphore(4, 64);

function collect(search: Search, signal: AbortSignal): Promise<string[]> {
  const worker = new Worker(builtFile('search-worker.cjs'), { workerData: search, env: {}, execArgv: [] });
  const lines: string[] = [];
  let over = false;
  const stop = (why: string): void => {
    if (!over) lines.push(`[Stopped ${why}. Narrow the path, the glob or the pattern.]`);
    over = true;
    void worker.terminate();
  };
  const cancel = (): void => stop('by the caller');
  const timer = setTimeout(() => stop(`after ${TIME_LIMIT_MS / 1000} s`), TIME_LIMIT_MS);
  signal.addEventListener('abort', cancel);
  worker.on('message', (line: string) =>
    over || lines.length === MAX_RESULTS ? stop(`at ${MAX_RESULTS} results`) : lines.push(line),
  );
  return new Promise<string[]>((resolve, reject) =>
    worker.on('error', reject).on('exit', () => resolve(lines)),
  ).finally(() => {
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
  closeSync(guard.open(search.root, isFile ? 'file' : 'directory').descriptor);
  if ((await running.acquire(performance.now() + TIME_LIMIT_MS, signal)) !== 'acquired')
    throw new FileError('Too many searches are running.', 'Try again.');
  try {
    return (await collect({ ...search, policy: guard.policy }, signal)).join('\n') || 'No matches.';
  } finally {
    running.release();
  }
}

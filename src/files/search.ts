import { closeSync, statSync } from 'node:fs';
import type { CallContext } from '../core/context.ts';
import type { WorkerJob } from '../core/off-thread.ts';
import { runInWorker } from '../core/off-thread.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';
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
/** For the longest line, and the names in the folders that are open. */
const SEARCH_BYTES = 16 * 2 ** 20;

/** Each search has a thread of its own, so that a pattern which takes for ever can be stopped. */
export async function searchFiles(
  guard: PathGuard,
  search: Omit<Search, 'policy'>,
  context: CallContext,
): Promise<string> {
  const isFile = statSync(search.root.real, { throwIfNoEntry: false })?.isFile();
  // Opened only to fail early, with the guard's message, if the root cannot be searched.
  closeSync(guard.open(search.root, isFile ? 'file' : 'directory').descriptor);

  const lines: string[] = [];
  let stoppedBecause: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const job: WorkerJob = {
    file: 'search-worker.cjs',
    data: { ...search, policy: guard.policy } satisfies Search,
    bytes: SEARCH_BYTES,
    onStart(stop: () => void): void {
      timer = setTimeout(() => {
        stoppedBecause ??= `after ${TIME_LIMIT_MS / 1000} s`;
        stop();
      }, TIME_LIMIT_MS);
    },
    onMessage(line: string, stop: () => void): void {
      if (lines.length === MAX_RESULTS) stoppedBecause ??= `at ${MAX_RESULTS} results`;
      if (stoppedBecause) stop();
      else lines.push(line);
    },
  };
  await runInWorker(job, context).finally(() => clearTimeout(timer));
  if (stoppedBecause) lines.push(`[Stopped ${stoppedBecause}. Narrow the path, the glob or the pattern.]`);
  return lines.join('\n') || 'No matches.';
}

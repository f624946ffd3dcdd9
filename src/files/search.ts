import { closeSync, statSync } from 'node:fs';
import type { CallContext } from '../core/context.ts';
import type { PathRule } from '../core/located-path.ts';
import { runInWorker, type WorkerJob } from '../core/off-thread.ts';
import { asPartIf, type ToolResult, textResult, withRemark } from '../core/result.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';
import { FileError } from './file-error.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';

/** What a search worker is given. */
export interface Search {
  policy: PathPolicy;
  root: ResolvedPath;
  /** What a policy says of the files under the root. */
  pathRules: PathRule[][] | undefined;
  glob: string | undefined;
  pattern: string | undefined;
  /** How many lines to show before and after each match. */
  around: number;
  /** Set for a script. The worker then posts whole lines in batches, and waits until each has been counted here. */
  received?: Int32Array;
}

export type Batch = { lines: string } | { failure: string } | { remark: string };

const NARROW = 'Narrow the path, the glob or the pattern';
const MAX_RESULTS = 500;
const TIME_LIMIT_MS = 20_000;
/** For the longest line, and the names in the folders that are open. */
const SEARCH_BYTES = 16 * 2 ** 20;
const WHOLE_SEARCH_BYTES = 32 * 2 ** 20;
/** A result is held as a batch and in the joined text, at two bytes a character. */
const BYTES_PER_CHARACTER = 4;

/**
 * A script gets every result or an error, and its own time limit ends the search. A model gets the first results, and
 * a notice if there are more.
 */
async function resultsOf(search: Search, context: CallContext): Promise<ToolResult> {
  const { nesting } = context;
  const results: string[] = [];
  let bytes = 0;
  let failure: unknown;
  let remark: string | undefined;
  let stoppedBecause: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const add = (batch: Batch): void => {
    if ('failure' in batch) throw new FileError(batch.failure, 'Leave it out with glob, or search it in the shell.');
    if ('remark' in batch) {
      remark = batch.remark;
      return;
    }
    if (nesting) {
      bytes += Buffer.byteLength(batch.lines);
      if (bytes > nesting.maxResultBytes) throw tooLargeForScript('The result', nesting.maxResultBytes, NARROW);
      context.hold(BYTES_PER_CHARACTER * batch.lines.length);
    } else if (results.length === MAX_RESULTS) stoppedBecause ??= `at ${MAX_RESULTS} results`;
    if (!stoppedBecause) results.push(batch.lines);
  };
  const job: WorkerJob = {
    file: 'search-worker.cjs',
    data: search,
    bytes: nesting ? WHOLE_SEARCH_BYTES : SEARCH_BYTES,
    onStart(stop: () => void): void {
      if (nesting) return;
      timer = setTimeout(() => {
        stoppedBecause ??= `after ${TIME_LIMIT_MS / 1000} s`;
        stop();
      }, TIME_LIMIT_MS);
    },
    onMessage(batch: Batch, stop: () => void): void {
      try {
        add(batch);
      } catch (error) {
        failure = error;
      }
      if (failure || stoppedBecause) stop();
      else if (search.received) {
        Atomics.add(search.received, 0, 1);
        Atomics.notify(search.received, 0);
      }
    },
  };
  await runInWorker(job, context).finally(() => clearTimeout(timer));
  if (failure) throw failure;
  if (stoppedBecause) results.push(`[Stopped ${stoppedBecause}. ${NARROW}.]`);
  return withRemark(asPartIf(stoppedBecause !== undefined, textResult(results.join('\n') || 'No matches.')), remark);
}

/** Each search has a thread of its own, so that a pattern which takes for ever can be stopped. */
export async function searchFiles(
  guard: PathGuard,
  given: Omit<Search, 'policy'>,
  context: CallContext,
): Promise<ToolResult> {
  if (given.around > 0 && !given.pattern) throw new FileError('context needs a pattern.', 'Give one, or leave it out.');
  const isFile = statSync(given.root.real, { throwIfNoEntry: false })?.isFile();
  // Opened only to fail early, with the guard's message, if the root cannot be searched.
  closeSync(guard.open(given.root, isFile ? 'file' : 'directory').descriptor);

  const received = context.nesting && new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  return resultsOf({ ...given, policy: guard.policy, received }, context);
}

import { closeSync, fstatSync, lstatSync, readFile, type Stats } from 'node:fs';
import { promisify } from 'node:util';
import type { CallContext } from '../core/context.ts';
import { resultFromWorker } from '../core/off-thread.ts';
import { type ToolResult, textResult, withRemark } from '../core/result.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import { applyEdits, type Edit, type EditJob, type EditOutcome, MAX_GROWTH } from './apply-edits.ts';
import { FileError } from './file-error.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { writeWhole } from './write.ts';

const MAX_BYTES = 16 * 2 ** 20;
/** A job stays on the main thread if the file and the edits are this small, also when counted once for each edit. */
const MAX_MAIN_THREAD_BYTES = 128 * 1024;
const MAX_MAIN_THREAD_WORK = 2 ** 20;
const MAIN_THREAD_DIFF_MS = 5;
/** Of the file: here as it was and as it will be, and in the worker as bytes and as text at each step. */
const COPIES_HERE = 2;
const COPIES_IN_WORKER = 8;
/** For a file that another program changes while it is being edited. */
const MAX_TRIES = 3;

class ChangedMeanwhile extends Error {}

const stampOf = ({ ino, size, mtimeMs }: Stats): string => `${ino} ${size} ${mtimeMs}`;

async function compute(job: EditJob, context: CallContext): Promise<EditOutcome> {
  const bytes = job.edits.reduce((sum, edit) => sum + edit.old_text.length + edit.new_text.length, job.content.length);
  // Replacing every match may make a small file large.
  const mayGrow = job.edits.some((edit) => edit.replace_all);
  if (!mayGrow && bytes <= MAX_MAIN_THREAD_BYTES && bytes * job.edits.length <= MAX_MAIN_THREAD_WORK) {
    const outcome = await context.inTurn(() => applyEdits(job, MAIN_THREAD_DIFF_MS, false));
    if (!('diff' in outcome) || outcome.diff !== undefined) return outcome;
  }
  return resultFromWorker(
    { file: 'edit-worker.cjs', data: job, bytes: COPIES_IN_WORKER * (mayGrow ? bytes + MAX_GROWTH : bytes) },
    context,
  );
}

/** Gives the diff. Throws `ChangedMeanwhile`, and writes nothing, if the file is no longer the one that was read. */
async function editOnce(
  guard: PathGuard,
  target: ResolvedPath,
  { edits: given, dry_run, replace_all }: EditArguments,
  context: CallContext,
): Promise<ToolResult> {
  const edits = given.map((edit) => ({ replace_all, ...edit }));
  const { descriptor, stats } = guard.open(target, 'file');
  // A try that fails gives its memory back before the next.
  const hold = context.openHold();
  try {
    if (stats.size > MAX_BYTES) {
      throw new FileError(
        `'${target.given}' is larger than ${MAX_BYTES / 2 ** 20} MB.`,
        'Edit it in the shell, with sed.',
      );
    }
    hold.take(COPIES_HERE * stats.size);
    const content = await promisify(readFile)(descriptor);
    const { nesting } = context;
    const outcome = await compute({ name: target.given, content, edits, isForScript: nesting !== undefined }, context);
    if ('failure' in outcome) throw new FileError(outcome.failure);
    if ('unchanged' in outcome) return textResult('The edits change nothing.');
    const diff = outcome.diff ?? 'The change is too large to show as a diff.';
    if (nesting && Buffer.byteLength(diff) > nesting.maxResultBytes) {
      throw tooLargeForScript('Nothing was changed, as the diff', nesting.maxResultBytes, 'Make smaller edits');
    }
    hold.take(2 * diff.length);
    if (outcome.remark) nesting?.remark?.(`In '${target.given}': ${outcome.remark}`);
    if (dry_run) return withRemark(textResult(`Dry run: nothing was written.\n${diff}`), outcome.remark);

    await writeWhole(guard, target, outcome.content, () => {
      context.signal.throwIfAborted();
      const stamps = [lstatSync(target.real), fstatSync(descriptor)].map(stampOf);
      if (stamps.some((stamp) => stamp !== stampOf(stats))) throw new ChangedMeanwhile();
    });
    return withRemark(textResult(diff), outcome.remark);
  } finally {
    hold.release();
    closeSync(descriptor);
  }
}

export interface EditArguments {
  edits: Edit[];
  dry_run?: boolean;
  replace_all?: boolean;
}

/** Applies all the edits or none, and gives a diff. What another program writes meanwhile is kept. */
export async function editFile(
  guard: PathGuard,
  target: ResolvedPath,
  args: EditArguments,
  context: CallContext,
): Promise<ToolResult> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    try {
      return await editOnce(guard, target, args, context);
    } catch (error) {
      if (!(error instanceof ChangedMeanwhile)) throw error;
    }
  }
  throw new FileError(
    `Nothing was changed, because another program keeps changing '${target.given}'.`,
    'Stop that program, or try again later.',
  );
}

// The last block of the outermost script's result: its session, what `resume` did, and after a failure how to go on.
import { handlerAbove } from '../../core/journal/targets.ts';
import { shownName } from '../../core/journal.ts';
import type { FailedScripts } from './failed-scripts.ts';
import { clip, countsOf } from './failure.ts';
import type { Job, JobResult, ScriptRequest } from './job.ts';
import type { LiveRun } from './live-run.ts';
import { countCalls } from './remarks.ts';

const SHOWN_NAME_BYTES = 40;

/** After a restart nothing tells a session that was lost from one that never was, so every new one gets the note. */
export function noteOnNewSession({ session = '', sessionIdleMs }: ScriptRequest, job: Job): string[] {
  if (job.session === undefined || job.session.image || sessionIdleMs) return [];
  return [`The session "${clip(session, SHOWN_NAME_BYTES)}" is new, and began empty.`];
}

function noteOnResume(live: LiveRun): string[] {
  const recalled = [...live.place.journal.records].filter(({ isRecalled }) => isRecalled);
  const answered = recalled.filter(({ state }) => state === 'succeeded');
  const count = answered.filter(({ isPrivate }) => !isPrivate).length;
  const whose = answered.some(({ key }) => handlerAbove(key) !== undefined) ? "a tool's" : "a saved tool's";
  const more = count < answered.length ? `, besides ${whose} own` : '';
  const doubts = recalled.filter(({ isInDoubt }) => isInDoubt).map(shownName);
  return [
    `${count} ${count === 1 ? 'call was' : 'calls were'} answered from the earlier attempt, and not made again${more}.`,
    ...(doubts.length > 0 ? [`Still in doubt: ${countCalls(doubts)}. Each threw once, and any retry was sent.`] : []),
  ];
}

/** Gives the id, if there is anything to resume and anyone to hear of it. */
function keepForResume({ resume }: ScriptRequest, live: LiveRun, failed: FailedScripts): string | undefined {
  const { context } = live;
  if (resume === undefined && (live.calls === undefined || context.isCancelled)) return undefined;
  const { journal } = live.place;
  if (journal.log) return journal.id;
  const attempt = journal.forResume();
  journal.hold?.release();
  return attempt.calls.length === 0 || !failed.areKept ? undefined : failed.keep(context.caller, attempt, resume);
}

export function notesOnSuccess(request: ScriptRequest, live: LiveRun, failed: FailedScripts): string[] {
  if (request.resume === undefined) return [];
  // A client that sends the same again must find this attempt's calls too.
  keepForResume(request, live, failed);
  const { earlier, records } = live.place.journal;
  const left = (earlier?.unmatched ?? []).filter(({ effect }) => effect === 'writes').length;
  const hasWritten = [...records].some(({ effect, isRecalled }) => effect === 'writes' && !isRecalled);
  const warning = `Earlier writes that no call matched: ${left}. If only their arguments differ now, they were made twice.`;
  return [...noteOnResume(live), ...(left > 0 && hasWritten ? [warning] : [])];
}

export function notesOnFailure(
  result: JobResult,
  request: ScriptRequest,
  live: LiveRun,
  failed: FailedScripts,
): string[] {
  const { calls, job } = live;
  const notes = calls ? countsOf(calls.place.journal, calls.place.key) : [];
  if (calls && !calls.place.isPrivate)
    notes.push(...calls.latest.describe(result.kind === 'error' ? result.message : ''));
  if (job.session?.image && !request.endSession && !request.sessionIdleMs) {
    notes.push(result.kind === 'stopped' ? 'The session was rolled back.' : 'The session was not rolled back.');
  }
  if (request.resume !== undefined) notes.push(...noteOnResume(live));
  const id = request.isResumable && keepForResume(request, live, failed);
  if (id) {
    // The block's limit leaves room for only one of these.
    const outlook =
      live.place.journal.inDoubt.length > 0
        ? 'Successes are then answered, and it must catch inDoubt.'
        : 'Calls that succeeded are then answered, not made again.';
    notes.push(`To go on, send the mended script with resume: "${id}". ${outlook}`);
  }
  return notes;
}

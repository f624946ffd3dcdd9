import type { JSX, RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Result, Run } from '../client/outcomes.ts';
import { cancel } from '../state/runs.ts';
import { state } from '../state/state.ts';
import { ResultView } from './result.tsx';
import { duration } from './text.tsx';

const HEADINGS: Record<Run['status'], [text: string, tone: string]> = {
  running: ['Running…', 'faint'],
  done: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled.', 'warn'],
  lost: ['The page was reloaded during this call. See Calls for how it ended.', 'warn'],
};

export const textOf = (result: Result | undefined): string =>
  (result?.content ?? []).map(({ text }) => text).join('\n');

/** On a phone, what a button brings about is often below the screen. Whoever has scrolled away since is left alone. */
function useInView<Shown extends HTMLElement>(run: Run | undefined): RefObject<Shown | null> {
  const element = useRef<Shown>(null);
  const last = useRef(run);
  useLayoutEffect(() => {
    const before = last.current;
    last.current = run;
    if (run === before || element.current === null) return;
    const { top, bottom } = element.current.getBoundingClientRect();
    const isWatched = before?.status !== 'running' || (top < innerHeight && bottom > 0);
    if (isWatched) element.current.scrollIntoView({ block: 'nearest' });
  }, [run?.status, run?.result]);
  return element;
}

/** A call's progress, and then its result. */
export function RunView({ place }: { place: string }): JSX.Element | null {
  const run = state.runs.value.get(place);
  const element = useInView<HTMLDivElement>(run);
  if (run === undefined) return null;
  const { status, log, progress, result, milliseconds } = run;
  const [heading, tone] = HEADINGS[status];
  return (
    <div class="result" ref={element}>
      <p class="actions">
        <strong class={tone} role="status">
          {milliseconds === undefined ? heading : `${heading} in ${duration(Math.ceil(milliseconds))}`}
        </strong>
        {status === 'running' && (
          <>
            <progress
              aria-label="Progress"
              {...(progress?.total && { max: progress.total, value: progress.progress })}
            />
            <button type="button" onClick={() => cancel(place)}>
              Cancel
            </button>
          </>
        )}
      </p>
      {log !== '' && !textOf(result).includes(log.trimEnd()) && (
        <details open={status !== 'done'}>
          <summary>Progress messages</summary>
          <pre>{log}</pre>
        </details>
      )}
      {result && <ResultView result={result} />}
    </div>
  );
}

/** The outcome of a change, in the server's words. A change has no Cancel, since it would go on regardless. */
export function Outcome({ place }: { place: string }): JSX.Element | null {
  const run = state.runs.value.get(place);
  const element = useInView<HTMLParagraphElement>(run);
  if (run === undefined) return null;
  const isFailure = run.status === 'failed';
  return (
    <p ref={element} class={`outcome ${isFailure ? 'bad' : 'faint'}`} role={isFailure ? 'alert' : 'status'}>
      {run.result ? textOf(run.result) : HEADINGS[run.status][0]}
    </p>
  );
}

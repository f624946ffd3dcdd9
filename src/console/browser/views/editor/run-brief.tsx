import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RunDetails } from '../../../activity-views.ts';
import type { Result } from '../../client/outcomes.ts';
import { ResultView } from '../../parts/result.tsx';
import { LongText, revealed } from '../../parts/text.tsx';
import { Standing, useReading } from '../activity/reading.tsx';
import { Status } from '../activity/status.tsx';

const ASK_EVERY_MS = 1000;

/** A stored run's state and output, under the script that is being written or mended. */
export function RunBrief({ id, label }: { id: string; label: string }): JSX.Element {
  const [hasEnded, setEnded] = useState(false);
  const reading = useReading<RunDetails>('run', { run: id }, { everyMs: hasEnded ? undefined : ASK_EVERY_MS });
  const run = reading.value;
  useEffect(() => setEnded(run?.result !== undefined), [run]);
  return (
    <section class="result" aria-label={label}>
      <p class="actions" role="status">
        <strong>{label}</strong>
        <a href={`#runs/${id}`}>{id}</a>
        {run && <Status of={run.status} />}
        {run && <small>by {revealed(run.caller)}</small>}
      </p>
      {reading.problem && <Standing of={reading} />}
      {run?.result ? <ResultView result={run.result as Result} /> : <LongText text={run?.output ?? ''} />}
    </section>
  );
}

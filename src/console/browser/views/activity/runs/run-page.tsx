import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RunDetails, RunSource } from '../../../../activity-views.ts';
import type { Result } from '../../../client/outcomes.ts';
import { RunButton } from '../../../parts/inputs.tsx';
import { ResultView } from '../../../parts/result.tsx';
import { Outcome } from '../../../parts/run.tsx';
import { LongText, revealed } from '../../../parts/text.tsx';
import { mendInEditor } from '../../../state/editing.ts';
import { dismiss, isRunning, runTool } from '../../../state/runs.ts';
import { state } from '../../../state/state.ts';
import { ApprovalCard } from '../../approvals.tsx';
import { Facts } from '../facts.tsx';
import { Standing, useReading } from '../reading.tsx';
import { Status } from '../status.tsx';
import { dated, lengthOf, now } from '../times.tsx';
import { RunTimeline } from './timeline.tsx';
import { WaitReason } from './wait-reason.tsx';

const cancelling = (id: string): string => `cancel ${id}`;

async function cancelRun(id: string): Promise<void> {
  if (isRunning(cancelling(id)) || !confirm(`Cancel ${id}? What its calls have done is not undone.`)) return;
  // The page shows the run's result by itself.
  if (await runTool(cancelling(id), 'bin__run_cancel', { run: id })) dismiss(cancelling(id));
}

function Buttons({ run, source }: { run: RunDetails; source: RunSource | undefined }): JSX.Element | null {
  const { run: id, status, result, resumed_as } = run;
  if (result === undefined) {
    return (
      <RunButton place={cancelling(id)} class="danger" onClick={() => cancelRun(id)}>
        Cancel the run
      </RunButton>
    );
  }
  const { language, script = '' } = source ?? {};
  if (status === 'done' || resumed_as || language === undefined) return null;
  return (
    <button type="button" class="primary" onClick={() => mendInEditor({ id, language, script })}>
      Mend in the editor
    </button>
  );
}

function RunFacts({ run, source }: { run: RunDetails; source: RunSource | undefined }): JSX.Element {
  const link = (id: string | undefined): JSX.Element | undefined => (id ? <a href={`#runs/${id}`}>{id}</a> : undefined);
  const began = Date.parse(run.created_at);
  const times = run.result
    ? { Took: lengthOf(Date.parse(run.updated_at) - began), 'Kept until': dated(run.kept_until) }
    : { 'So far': lengthOf(now() - began), 'Time limit': dated(run.expires_at) };
  const facts = {
    Tool: run.tool,
    Caller: run.caller,
    Schedule: run.schedule && <a href={`#schedules?search=${run.schedule}`}>{run.schedule}</a>,
    Started: dated(began),
    ...times,
    Resumes: link(source?.resumes),
    'Resumed as': link(run.resumed_as),
  };
  return <Facts of={facts} />;
}

/** An error names a line by its number. */
const numbered = (script: string): JSX.Element[] =>
  script.split(/\r?\n/).map((line, index) => (
    <span key={index} class="numbered">
      {revealed(line)}
      {'\n'}
    </span>
  ));

function Source({ source }: { source: RunSource }): JSX.Element {
  const { script, arguments: args } = source;
  return (
    <section class="card" aria-label={script === undefined ? 'Arguments' : 'Script'}>
      <h2>{script === undefined ? 'Arguments' : 'Script'}</h2>
      {script !== undefined && <LongText text={script} draw={numbered} />}
      {script !== undefined && args && <h3>Other arguments</h3>}
      {args && <LongText text={args} draw={revealed} />}
    </section>
  );
}

function Output({ run: { result, output } }: { run: RunDetails }): JSX.Element {
  return (
    <section class="card" aria-label="Output">
      <h2>{result ? 'Output' : 'Output so far'}</h2>
      {result ? <ResultView result={result as Result} /> : <LongText text={output || '(nothing yet)'} />}
    </section>
  );
}

export function RunPage({ id }: { id: string }): JSX.Element {
  const [hasEnded, setEnded] = useState(false);
  const isCancelling = isRunning(cancelling(id));
  const reading = useReading<RunDetails>(
    'run',
    { run: id },
    { everyMs: hasEnded ? undefined : 1000, stamp: isCancelling },
  );
  const source = useReading<RunSource>('run-source', { run: id }).value;
  const run = reading.value;
  useEffect(() => setEnded(run?.result !== undefined), [run]);
  const awaited = state.approvals.value.filter((call) => run?.approvals.includes(call.id));
  return (
    <div class="stack">
      <section class="card" aria-label="Run">
        <a class="back" href="#runs">
          ← All runs
        </a>
        <Standing of={reading} />
        {run && (
          <>
            <div class="heading">
              <div role="status">
                <h2>
                  {id} <Status of={run.status} />
                </h2>
                <WaitReason run={run} />
              </div>
              <Buttons run={run} source={source} />
            </div>
            <Outcome place={cancelling(id)} />
            <RunFacts run={run} source={source} />
          </>
        )}
      </section>
      {awaited.map((call, position) => (
        <ApprovalCard key={call.id} call={call} position={position} />
      ))}
      {run && (
        <RunTimeline run={run}>
          <div class="halves">
            <Output run={run} />
            {source && <Source source={source} />}
          </div>
        </RunTimeline>
      )}
    </div>
  );
}

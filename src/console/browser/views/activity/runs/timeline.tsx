import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import {
  type CallDetails,
  type RunDetails,
  TIMELINE_PAGE_LENGTH,
  type Timeline,
  type TimelineCall,
} from '../../../../activity-views.ts';
import type { Result } from '../../../client/outcomes.ts';
import { Choice } from '../../../parts/inputs.tsx';
import { ResultView } from '../../../parts/result.tsx';
import { count, LongText, revealed } from '../../../parts/text.tsx';
import { OffsetPager } from '../pager.tsx';
import { Standing, useReading } from '../reading.tsx';
import { Status, toneOf } from '../status.tsx';
import { dated, lengthOf, now } from '../times.tsx';

interface Props {
  run: RunDetails;
  call: TimelineCall;
}

function Details({ run, call }: Props): JSX.Element {
  const reading = useReading<CallDetails>('run-call', { run: run.run, key: call.key }, { stamp: call.state });
  const { arguments: args, result } = reading.value ?? {};
  return (
    <div class="opened">
      {call.state === 'recalled' && <p class="faint">Answered from an earlier attempt, and not made again.</p>}
      {call.state === 'unanswered' && <p class="faint">Cut short. It is safe to make again.</p>}
      {call.began !== undefined && <small>{dated(call.began)}</small>}
      <Standing of={reading} />
      {args && <h3>Arguments</h3>}
      {args && <LongText text={args} draw={revealed} />}
      {result && <h3>Result</h3>}
      {result && <ResultView result={result as Result} />}
    </div>
  );
}

/** The times between which a page's calls lie. */
type Span = [from: number, to: number];

const endOf = ({ state, began = 0, ended }: TimelineCall): number =>
  ended ?? (state === 'running' ? Math.max(began, now()) : began);

function spanOf(calls: TimelineCall[]): Span | undefined {
  const starts = calls.flatMap(({ began }) => began ?? []);
  return starts.length > 0 ? [Math.min(...starts), Math.max(...calls.map(endOf))] : undefined;
}

function Row({ run, call, span }: Props & { span?: Span }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const { number, depth, tool, preview, state, began, ended } = call;
  const [from = 0, to = 0] = span ?? [];
  const share = (ms: number): string => `${(100 * ms) / (to - from || 1)}%`;
  const hasLength = began !== undefined && (ended !== undefined || state === 'running');
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="step">
          <small>{number}</small>
          <span class="clipped" style={{ paddingLeft: `${Math.min(depth, 4)}em` }}>
            <code>{revealed(tool)}</code> <small>{revealed(preview)}</small>
          </span>
          <span class={span && `span ${toneOf(state)}`} aria-hidden="true">
            {span && began !== undefined && (
              <i style={{ left: `min(${share(began - from)}, 100% - 3px)`, width: share(endOf(call) - began) }} />
            )}
          </span>
          <Status of={state} />
          <small>{hasLength && lengthOf(endOf(call) - began)}</small>
        </summary>
        {isOpen && <Details run={run} call={call} />}
      </details>
    </li>
  );
}

function Doubts({ run, timeline: { doubts, inDoubt } }: { run: RunDetails; timeline: Timeline }): JSX.Element {
  return (
    <section class="card doubt" aria-label="In doubt">
      <h2>{count(inDoubt, 'call')} in doubt</h2>
      <p class="faint">
        Such a call was sent and not answered, so it may or may not have taken effect. Pinion does not send it again,
        not even on resuming. Check with the service behind the tool.
      </p>
      <ol class="entries">
        {doubts.map((call) => (
          <Row key={call.key} run={run} call={call} />
        ))}
      </ol>
      {inDoubt > doubts.length && <small>The other {inDoubt - doubts.length} are under Problems, below.</small>}
    </section>
  );
}

/** The calls in doubt come before `children`, and all the calls after. */
export function RunTimeline({ run, children }: { run: RunDetails; children: ComponentChildren }): JSX.Element {
  const [{ show, offset }, setPlace] = useState({ show: 'all', offset: 0 });
  // A run that waits may do so for days, and its record changes when it wakes.
  const timing =
    run.status === 'running' ? { everyMs: 1500 } : { stamp: `${run.updated_at} ${run.calls} ${run.reason}` };
  const reading = useReading<Timeline>('run-calls', { run: run.run, show, offset: String(offset) }, timing);
  const timeline = reading.value;
  const { total = 0, problems = 0, calls = [] } = timeline ?? {};
  const span = spanOf(calls);
  const since = (time: number): string => lengthOf(time - Date.parse(run.created_at));
  return (
    <>
      {timeline && timeline.inDoubt > 0 && <Doubts run={run} timeline={timeline} />}
      {children}
      <section class="card" aria-label="Timeline">
        <div class="heading">
          <div>
            <h2>Timeline</h2>
            {span && (
              <small>
                These calls lie between {since(span[0])} and {since(span[1])} after the run’s start.
              </small>
            )}
          </div>
          <Choice
            label="Calls to show"
            options={{
              all: `All (${total.toLocaleString('en')})`,
              problems: `Problems (${problems.toLocaleString('en')})`,
            }}
            value={show as 'all' | 'problems'}
            onChoose={(chosen) => setPlace({ show: chosen, offset: 0 })}
          />
        </div>
        <Standing of={reading} />
        <OffsetPager
          offset={offset}
          length={TIMELINE_PAGE_LENGTH}
          total={show === 'all' ? total : problems}
          onMove={(moved) => setPlace({ show, offset: moved })}
        />
        {timeline && calls.length === 0 && <p class="empty">{total > 0 ? 'No call has failed.' : 'No calls.'}</p>}
        <ol class="entries">
          {calls.map((call) => (
            <Row key={call.key} run={run} call={call} span={span} />
          ))}
        </ol>
      </section>
    </>
  );
}

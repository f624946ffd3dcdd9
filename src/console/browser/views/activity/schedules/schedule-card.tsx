import type { JSX } from 'preact';
import type { TickOutcome } from '../../../../../runs/schedules/summary.ts';
import type { ScheduleView } from '../../../../activity-views.ts';
import { RunButton } from '../../../parts/inputs.tsx';
import { Outcome } from '../../../parts/run.tsx';
import { count, LongText, revealed } from '../../../parts/text.tsx';
import { dismiss, runAction, runTool } from '../../../state/runs.ts';
import { Status } from '../status.tsx';
import { Ago } from '../times.tsx';
import { NextTimes } from './next-times.tsx';
import { isEdited, ScheduleForm, startEditing, stopEditing } from './schedule-form.tsx';

function Tick({ outcome: { at, run, status } }: { outcome: TickOutcome }): JSX.Element {
  const Holder = run && status ? 'a' : 'span';
  return (
    <li>
      <Holder class="tick" href={Holder === 'a' ? `#runs/${run}` : undefined}>
        <Status of={status ?? 'not kept'} /> <small>{at && <Ago time={at} />}</small>
      </Holder>
    </li>
  );
}

function Buttons({ schedule, place }: { schedule: ScheduleView; place: string }): JSX.Element {
  const { id, paused, declared, leftOut } = schedule;
  // The card shows what has come of a change, so only a failure's words stay.
  const settle = (result: unknown): unknown => result && dismiss(place);
  const remove = (): unknown =>
    confirm(`Remove the schedule ${id}? A run that it has started goes on.`) &&
    runTool(place, 'sbin__schedule_remove', { id }).then((removed) => {
      if (removed) stopEditing(id);
      settle(removed);
    });
  const toggle = (): unknown => runAction(place, paused ? 'resume-schedule' : 'pause-schedule', { id }).then(settle);
  return (
    <div class="actions">
      <RunButton place={place} onClick={() => runAction(place, 'run-schedule', { id })}>
        Run now
      </RunButton>
      <RunButton place={place} onClick={toggle}>
        {paused ? 'Resume' : 'Pause'}
      </RunButton>
      {!declared && leftOut === 0 && !isEdited(id) && (
        <button type="button" onClick={() => startEditing(schedule)}>
          Edit
        </button>
      )}
      {!declared && (
        <RunButton place={place} class="danger" onClick={remove}>
          Remove
        </RunButton>
      )}
    </div>
  );
}

export function ScheduleCard({ schedule }: { schedule: ScheduleView }): JSX.Element {
  const { id, cron, timezone, tool, caller, declared, paused, nextTicks, outcomes = [], note, leftOut } = schedule;
  const place = `schedule ${id}`;
  return (
    <article class="card schedule" aria-label={id}>
      <div class="heading">
        <div>
          <h2>
            {id} {paused && <Status of="paused" />}
          </h2>
          <small>
            <code>{cron}</code> · calls <code>{tool}</code> as {caller}
            {declared && ' · from the settings'}
          </small>
        </div>
        <Buttons schedule={schedule} place={place} />
      </div>
      <Outcome place={place} />
      {note && <p class="outcome warn">{note}</p>}
      {!declared && isEdited(id) && <ScheduleForm id={id} />}
      <dl>
        <dt>Next</dt>
        <dd>
          {paused ? (
            <span class="faint">Not until it is resumed</span>
          ) : (
            <NextTimes ticks={nextTicks} timezone={timezone} />
          )}
        </dd>
        <dt>Last</dt>
        <dd>
          {outcomes.length === 0 && <span class="faint">It has not fired yet</span>}
          <ol class="ticks" aria-label="Last outcomes, newest first">
            {outcomes.map((outcome) => (
              <Tick key={outcome.run ?? outcome.at} outcome={outcome} />
            ))}
          </ol>
          {outcomes.length > 0 && (
            <a class="back" href={`#runs?schedule=${id}`}>
              All its runs
            </a>
          )}
        </dd>
      </dl>
      {schedule.arguments !== '{}' && (
        <details>
          <summary>Arguments</summary>
          <LongText text={schedule.arguments} draw={revealed} />
          {leftOut > 0 && (
            <small>
              <code>pinion schedule list --json</code> has {count(leftOut, 'more character')}.
            </small>
          )}
        </details>
      )}
    </article>
  );
}

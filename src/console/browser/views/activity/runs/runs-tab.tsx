import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type ListedRun, RUN_GROUPS, type RunGroup, type RunLists } from '../../../../activity-views.ts';
import { adminToken } from '../../../parts/admin-token.ts';
import { Form, TextField } from '../../../parts/inputs.tsx';
import { count, revealed } from '../../../parts/text.tsx';
import { address, setQuery } from '../../../state/address.ts';
import { state } from '../../../state/state.ts';
import { CursorPager } from '../pager.tsx';
import { Standing, useReading } from '../reading.tsx';
import { Status } from '../status.tsx';
import { Ago } from '../times.tsx';
import { RunPage } from './run-page.tsx';
import { WaitReason } from './wait-reason.tsx';

const GROUPS: Record<RunGroup, { title: string; none: string }> = {
  unfinished: { title: 'Running and waiting', none: 'Nothing is running. The editor can start a run.' },
  failed: { title: 'Failed', none: 'No run has failed.' },
  ended: { title: 'Done and cancelled', none: 'None yet.' },
};

function Row({ run }: { run: ListedRun }): JSX.Element {
  const { title = '', failure, resumed_as, schedule, earlier } = run;
  return (
    <li>
      <a class="run" href={`#runs/${run.run}`}>
        <Status of={run.status} />
        <span>
          <span class="line clipped">
            <code>{schedule ?? run.tool}</code> <span class="faint">{revealed(title)}</span>
          </span>
          {failure && <span class={`line clipped ${resumed_as ? 'faint' : 'bad'}`}>{revealed(failure)}</span>}
          <WaitReason run={run} />
          <small class="line">
            {run.run} · {run.caller}
            {schedule && ` · scheduled, calls ${run.tool}`}
            {resumed_as && <span class="tag">resumed</span>}
          </small>
        </span>
        <small>{count(run.calls, 'call')}</small>
        <small>
          <Ago time={run.created_at} />
        </small>
      </a>
      {Boolean(earlier) && (
        <a class="back earlier" href={`#runs?schedule=${schedule}`}>
          and {count(earlier as number, 'earlier run')} of {schedule}
        </a>
      )}
    </li>
  );
}

function Lists({ schedule }: { schedule: string }): JSX.Element {
  const [cursors, setCursors] = useState<Record<RunGroup, string[]>>({ unfinished: [], failed: [], ended: [] });
  const before = Object.fromEntries(RUN_GROUPS.map((group) => [group, cursors[group].at(-1) ?? '']));
  const reading = useReading<RunLists>('runs', { ...before, schedule }, { everyMs: 1500 });
  const lists = reading.value;
  return (
    <>
      {schedule && (
        <p class="card">
          The runs of the schedule <strong>{schedule}</strong>.{' '}
          <a class="back" href="#runs">
            Show all runs
          </a>
        </p>
      )}
      <Standing of={reading} />
      {lists &&
        RUN_GROUPS.map((group) => (
          <section key={group} class="card" aria-label={GROUPS[group].title}>
            <h2>{GROUPS[group].title}</h2>
            {lists[group].runs.length === 0 && <p class="empty">{GROUPS[group].none}</p>}
            <ol class="entries">
              {lists[group].runs.map((run) => (
                <Row key={run.run} run={run} />
              ))}
            </ol>
            <CursorPager
              cursors={cursors[group]}
              next={lists[group].next}
              onMove={(moved) => setCursors({ ...cursors, [group]: moved })}
            />
          </section>
        ))}
    </>
  );
}

function Opener({ isOnlyWay }: { isOnlyWay: boolean }): JSX.Element {
  const id = address.value.query.get('id') ?? '';
  const open = (): void => {
    location.hash = `runs/${encodeURIComponent(/run_\w+/.exec(id)?.[0] ?? id.trim())}`;
  };
  return (
    <section class="card opener">
      {isOnlyWay && (
        <p class="faint">
          Without a token, a run can be reached only by its id. A token lists its own runs, and {adminToken()} all.
        </p>
      )}
      <Form label="Open a run" onSubmit={open}>
        <TextField
          label="A run’s id"
          name="run"
          placeholder="run_…"
          required
          value={id}
          onText={(text) => setQuery('id', text)}
        />
        <button type="submit">Open</button>
      </Form>
    </section>
  );
}

export function RunsTab(): JSX.Element {
  const { item, query } = address.value;
  if (item !== '') return <RunPage key={item} id={item} />;
  const schedule = query.get('schedule') ?? '';
  const viewer = state.viewer.value;
  const hasNoList = Boolean(viewer?.isAnonymous && !viewer.rights.includes('admin'));
  return (
    <div class="stack">
      {!hasNoList && <Lists key={schedule} schedule={schedule} />}
      <Opener isOnlyWay={hasNoList} />
    </div>
  );
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { SCHEDULES_PAGE_LENGTH, type ScheduleList } from '../../../../activity-views.ts';
import { adminToken } from '../../../parts/admin-token.ts';
import { TextField } from '../../../parts/inputs.tsx';
import { address, setQuery } from '../../../state/address.ts';
import { findTool, state } from '../../../state/state.ts';
import { OffsetPager } from '../pager.tsx';
import { Standing, useReading } from '../reading.tsx';
import { ScheduleCard } from './schedule-card.tsx';
import { NewSchedule } from './schedule-form.tsx';

const SEARCH_FROM = 6;

function List(): JSX.Element {
  const [offset, setOffset] = useState(0);
  const search = address.value.query.get('search') ?? '';
  // Whatever the page has just done shows at once.
  const timing = { everyMs: 2000, stamp: state.runs.value, delayMs: search ? 150 : 0 };
  const reading = useReading<ScheduleList>('schedules', { search, offset: String(offset) }, timing);
  const [hasSearched, setSearched] = useState(search !== '');
  const { schedules = [], total = 0, damaged = [] } = reading.value ?? {};
  const onSearch = (text: string): void => {
    setSearched(true);
    setOffset(0);
    setQuery('search', text);
  };
  return (
    <>
      {(hasSearched || total >= SEARCH_FROM) && (
        <div class="card filters">
          <TextField label="Search" hint="by id or tool" name="search" value={search} onText={onSearch} />
        </div>
      )}
      <Standing of={reading} />
      {damaged.map((problem) => (
        <p key={problem} class="card bad">
          {problem}
        </p>
      ))}
      {reading.value && total === 0 && (
        <p class="card empty">
          {search ? 'No schedule fits.' : 'No schedules. One calls a tool at set times, each time as a run.'}
        </p>
      )}
      {schedules.map((schedule) => (
        <ScheduleCard key={`${schedule.id} ${schedule.declared}`} schedule={schedule} />
      ))}
      <OffsetPager offset={offset} length={SCHEDULES_PAGE_LENGTH} total={total} onMove={setOffset} />
    </>
  );
}

export function SchedulesTab(): JSX.Element {
  if (!state.viewer.value?.rights.includes('admin'))
    return <p class="card empty">To see schedules, use {adminToken()}.</p>;
  return (
    <div class="stack">
      {findTool('sbin__schedule_add') && <NewSchedule />}
      <List />
    </div>
  );
}

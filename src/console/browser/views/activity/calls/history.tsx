import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { StoredCall, StoredCalls } from '../../../../activity-views.ts';
import { TextField } from '../../../parts/inputs.tsx';
import { count, duration, LongText, revealed } from '../../../parts/text.tsx';
import { address, setQuery } from '../../../state/address.ts';
import { state } from '../../../state/state.ts';
import { Facts } from '../facts.tsx';
import { CursorPager } from '../pager.tsx';
import { Standing, useReading } from '../reading.tsx';
import { Status } from '../status.tsx';
import { dated } from '../times.tsx';

const FILTERS = ['tool', 'caller', 'hours', 'show'] as const;
const PERIODS = [
  ['', 'Any time'],
  ['1', 'An hour ago'],
  ['24', 'A day ago'],
  ['168', 'A week ago'],
];
const KINDS = [
  ['', 'All'],
  ['failed', 'Failures'],
];

function CallFacts({ call }: { call: StoredCall }): JSX.Element {
  const facts = {
    Outcome: call.reason ? `${call.outcome}, ${call.reason}` : call.outcome,
    Took: call.duration_ms ? duration(call.duration_ms) : undefined,
    'Called by': call.parent_tool,
    Run: call.run && <a href={`#runs/${call.run}`}>{call.run}</a>,
    'Granted by': call.granted_by,
    Method: call.method,
    Rule: call.rule,
    'Decided by': call.decided_by,
    Id: call.id,
  };
  return <Facts of={facts} />;
}

function Row({ call }: { call: StoredCall }): JSX.Element {
  const { time, caller, tool, outcome, reason, message = '' } = call;
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="stored">
          <Status of={outcome} text={reason?.replaceAll('_', ' ') ?? (call.decided_by ? 'approved' : 'change')} />
          <span>
            <code>{revealed(tool)}</code> {call.count && <small>{count(call.count, 'time')}</small>}
            {!isOpen && <span class="line clipped faint">{revealed(message.slice(0, 300))}</span>}
          </span>
          <small>{revealed(caller)}</small>
          <small>
            <time dateTime={time}>{dated(time)}</time>
          </small>
        </summary>
        {isOpen && (
          <div class="opened">
            <LongText text={message} draw={revealed} />
            <CallFacts call={call} />
          </div>
        )}
      </details>
    </li>
  );
}

export function History(): JSX.Element {
  const [cursors, setCursors] = useState<string[]>([]);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, address.value.query.get(name) ?? '']));
  const isTyped = Boolean(filters.tool || filters.caller);
  const timing = { everyMs: cursors.length === 0 ? 3000 : undefined, delayMs: isTyped ? 200 : 0 };
  const reading = useReading<StoredCalls>('calls', { ...filters, before: cursors.at(-1) ?? '' }, timing);
  const { records = [], next, damaged = 0 } = reading.value ?? {};
  const isAdmin = state.viewer.value?.rights.includes('admin');
  const filter = (name: string, value: string): void => {
    setCursors([]);
    setQuery(name, value);
  };
  const bind = (name: string) => ({ name, value: filters[name] ?? '', onText: (text: string) => filter(name, text) });
  const select = (label: string, name: string, options: string[][]): JSX.Element => (
    <label>
      {label}
      <select name={name} value={filters[name]} onChange={(event) => filter(name, event.currentTarget.value)}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <section class="card">
      <h2>History</h2>
      <p class="faint">
        {isAdmin ? 'Every caller’s' : 'This credential’s'} failures, refusals and changes, newest first.
      </p>
      <search class="filters">
        <TextField label="Tool" placeholder="any part" {...bind('tool')} />
        {(isAdmin || filters.caller) && <TextField label="Caller" placeholder="whole name" {...bind('caller')} />}
        {select('Since', 'hours', PERIODS)}
        {select('Show', 'show', KINDS)}
      </search>
      <Standing of={reading} />
      {damaged > 0 && <p class="outcome warn">Left out: {count(damaged, 'damaged record')}.</p>}
      {reading.value && records.length === 0 && (
        <p class="empty">
          {Object.values(filters).some(Boolean) ? 'No call fits these filters.' : 'Nothing has failed.'}
        </p>
      )}
      <ol class="entries" aria-label="Stored calls">
        {records.map((call) => (
          <Row key={`${call.time} ${call.id ?? call.caller + call.message}`} call={call} />
        ))}
      </ol>
      <CursorPager cursors={cursors} next={next} onMove={setCursors} />
    </section>
  );
}

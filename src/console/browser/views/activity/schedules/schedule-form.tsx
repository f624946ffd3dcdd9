import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useId, useState } from 'preact/hooks';
import type { ScheduleView } from '../../../../activity-views.ts';
import type { Json } from '../../../client/json.ts';
import { argumentsOf, textAt } from '../../../forms/arguments.ts';
import { Fields, JsonSwitch } from '../../../forms/field-view.tsx';
import { useFields } from '../../../forms/use-fields.ts';
import { Form, RunButton, TextField } from '../../../parts/inputs.tsx';
import { Outcome } from '../../../parts/run.tsx';
import { bound, clearForm, fillForm, readOrRefuse, typedIn } from '../../../state/forms.ts';
import { dismiss, runAction, runTool } from '../../../state/runs.ts';
import { findTool, state } from '../../../state/state.ts';
import { indexOf, search } from '../../tools/search.ts';
import { useReading } from '../reading.tsx';
import { NextTimes } from './next-times.tsx';

const NEW = 'new-schedule';
const SUGGESTED_TOOLS = 30;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')].map((zone): [string] => [zone]);
const CRONS = {
  '*/5 * * * *': 'Every five minutes',
  '0 * * * *': 'Every hour',
  '0 9 * * *': 'Every day at 9:00',
  '30 9 * * mon-fri': 'Weekdays at 9:30',
  '0 0 1 * *': 'The first of each month',
};

const toolIndex = computed(() => indexOf(state.tools.value));

const editing = (id: string): string => `edit-schedule ${id}`;
/** Each tool keeps the arguments that were typed for it. */
const argumentsForm = (form: string, tool: string): string => `${form} ${tool}`;

function discard(form: string): void {
  for (const each of state.typed.value.keys()) if (`${each} `.startsWith(`${form} `)) clearForm(each);
  dismiss(form);
}

export const isEdited = (id: string): boolean => 'id' in typedIn(editing(id)).texts;

export const stopEditing = (id: string): void => discard(editing(id));

export function startEditing({ id, cron, timezone, tool, arguments: json }: ScheduleView): void {
  fillForm(editing(id), { texts: { id, cron, timezone, tool }, nulls: [] });
  fillForm(argumentsForm(editing(id), tool), { texts: {}, nulls: [], isJson: true, json });
}

function Preview({ cron, timezone }: { cron: string; timezone: string }): JSX.Element {
  const { value, problem } = useReading<{ ticks: string[]; timezone: string }>(
    'next-ticks',
    { cron, timezone },
    { delayMs: 300 },
  );
  return (
    <p class={problem && 'warn'} role="status">
      {problem ??
        (value && (
          <>
            First <NextTimes {...value} />
          </>
        ))}
    </p>
  );
}

function Suggestions({ id, options }: { id: string; options: [value: string, label?: string][] }): JSX.Element {
  return (
    <datalist id={id}>
      {options.map(([value, label]) => (
        <option key={value} value={value} label={label} />
      ))}
    </datalist>
  );
}

/** For a new schedule, or for the one with this `id`. */
export function ScheduleForm({ id, onDone }: { id?: string; onDone?(): void }): JSX.Element {
  const form = id === undefined ? NEW : editing(id);
  const textOf = (field: string): string => textAt(typedIn(form), field).trim();
  const [name, cron, timezone] = [textOf('tool'), textOf('cron'), textOf('timezone') || OWN_ZONE];
  const tool = findTool(name);
  const ofTool = argumentsForm(form, name);
  // Each tick is a background run already.
  const fields = useFields(tool)?.filter((field) => !(field.name === 'background' && name.startsWith('bin__')));
  const read = (): Json => {
    if (tool === undefined)
      throw new Error(`There is no tool ${name} that this credential may call. Choose one from the list.`);
    if (fields === undefined) throw new Error(`The arguments of ${name} are not known yet. Try again.`);
    return { id: textOf('id'), cron, timezone, tool: tool.id, arguments: argumentsOf(fields, typedIn(ofTool)) };
  };
  const send = (entry: Json): Promise<unknown> =>
    id === undefined
      ? runTool(form, 'sbin__schedule_add', entry)
      : runAction(form, 'replace-schedule', { schedule: JSON.stringify(entry) });
  const submit = async (): Promise<void> => {
    const entry = readOrRefuse(form, read);
    if (!entry || !(await send(entry))) return;
    discard(form);
    onDone?.();
  };
  const cancel = (): void => {
    if (![form, ofTool].some((each) => typedIn(each).isUnsent) || confirm('Discard your changes?')) discard(form);
  };
  // An error is about what was sent, and goes once that is changed.
  useEffect(() => dismiss(form), [typedIn(form), typedIn(ofTool)]);
  const lists = useId();
  const tools = search(toolIndex.value, name).slice(0, SUGGESTED_TOOLS);
  return (
    <Form label={id === undefined ? 'Add a schedule' : `Edit ${id}`} place={form} onSubmit={submit}>
      <div class="pairs">
        <TextField
          label="Id"
          required
          readOnly={id !== undefined}
          placeholder="morning-report"
          {...bound(form, 'id')}
        />
        <TextField label="Tool" required list={`${lists}tools`} {...bound(form, 'tool')} />
        <TextField
          label="When"
          hint="cron: minute hour day month weekday"
          required
          list={`${lists}crons`}
          placeholder="30 9 * * mon-fri"
          {...bound(form, 'cron')}
        />
        <TextField label="Time zone" list={`${lists}zones`} placeholder={OWN_ZONE} {...bound(form, 'timezone')} />
      </div>
      <Suggestions id={`${lists}tools`} options={tools.map((each) => [each.id])} />
      <Suggestions id={`${lists}crons`} options={Object.entries(CRONS)} />
      <Suggestions id={`${lists}zones`} options={ZONES} />
      {cron !== '' && <Preview cron={cron} timezone={timezone} />}
      {fields && (fields.length > 0 || typedIn(ofTool).isJson) && (
        <fieldset>
          <legend>For {name}</legend>
          <Fields form={ofTool} fields={fields} />
        </fieldset>
      )}
      <small>It will run as {state.viewer.value?.id}, and is removed if that token is revoked or expires.</small>
      <p class="actions">
        <RunButton place={form} class="primary">
          {id === undefined ? 'Add' : 'Save'}
        </RunButton>
        {id !== undefined && (
          <button type="button" onClick={cancel}>
            Cancel
          </button>
        )}
        {fields && <JsonSwitch form={ofTool} fields={fields} />}
      </p>
      <Outcome place={form} />
    </Form>
  );
}

export function NewSchedule(): JSX.Element {
  const [isOpen, setOpen] = useState(() => Object.values(typedIn(NEW).texts).some(Boolean));
  return (
    <details class="card new-schedule" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Add a schedule</summary>
      {isOpen && <ScheduleForm onDone={() => setOpen(false)} />}
    </details>
  );
}

import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolView } from '../../../../views.ts';
import type { Json } from '../../../client/json.ts';
import { argumentsOf, textAt } from '../../../forms/arguments.ts';
import { Fields, JsonSwitch } from '../../../forms/field-view.tsx';
import { useFields } from '../../../forms/use-fields.ts';
import { Form, RunButton, TextField } from '../../../parts/inputs.tsx';
import { Outcome } from '../../../parts/run.tsx';
import { bound, clearForm, readOrRefuse, typedIn } from '../../../state/forms.ts';
import { dismiss, runTool } from '../../../state/runs.ts';
import { findTool, state } from '../../../state/state.ts';
import { indexOf, search } from '../../tools/search.ts';
import { useReading } from '../reading.tsx';
import { NextTimes } from './next-times.tsx';

const FORM = 'new-schedule';
const SUGGESTED_TOOLS = 30;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const CRONS = {
  '*/5 * * * *': 'Every five minutes',
  '0 * * * *': 'Every hour',
  '0 9 * * *': 'Every day at 9:00',
  '30 9 * * mon-fri': 'Weekdays at 9:30',
  '0 0 1 * *': 'The first of each month',
};

const toolIndex = computed(() => indexOf(state.tools.value));

const textOf = (name: string): string => textAt(typedIn(FORM), name);
const zone = (): string => textOf('timezone').trim() || OWN_ZONE;
/** Each tool keeps the arguments that were typed for it. */
const formOf = (tool: ToolView | undefined): string => `${FORM} ${tool?.id}`;

function Preview(): JSX.Element {
  const asked = { cron: textOf('cron'), timezone: zone() };
  const { value, problem } = useReading<{ ticks: string[]; timezone: string }>('next-ticks', asked, { delayMs: 300 });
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

function ScheduleForm({ onAdded }: { onAdded(): void }): JSX.Element {
  const name = textOf('tool').trim();
  const tool = findTool(name);
  // Each tick is a background run already.
  const fields = useFields(tool)?.filter((field) => !(field.name === 'background' && name.startsWith('bin__')));
  const read = (): Json => {
    if (tool === undefined)
      throw new Error(`There is no tool ${name} that this credential may call. Choose one from the list.`);
    if (fields === undefined) throw new Error(`The arguments of ${name} are not known yet. Try again.`);
    const args = argumentsOf(fields, typedIn(formOf(tool)));
    return { id: textOf('id'), cron: textOf('cron'), timezone: zone(), tool: tool.id, arguments: args };
  };
  const add = async (): Promise<void> => {
    const entry = readOrRefuse(FORM, read);
    if (!entry || !(await runTool(FORM, 'sbin__schedule_add', entry))) return;
    for (const form of [FORM, formOf(tool)]) clearForm(form);
    dismiss(FORM);
    onAdded();
  };
  const tools = search(toolIndex.value, name).slice(0, SUGGESTED_TOOLS);
  return (
    <Form label="Add a schedule" place={FORM} onSubmit={add}>
      <div class="pairs">
        <TextField label="Id" required placeholder="morning-report" {...bound(FORM, 'id')} />
        <TextField label="Tool" required list="schedule-tools" {...bound(FORM, 'tool')} />
        <TextField
          label="When"
          hint="cron: minute hour day month weekday"
          required
          list="crons"
          placeholder="30 9 * * mon-fri"
          {...bound(FORM, 'cron')}
        />
        <TextField label="Time zone" list="zones" placeholder={OWN_ZONE} {...bound(FORM, 'timezone')} />
      </div>
      <Suggestions id="schedule-tools" options={tools.map(({ id }) => [id])} />
      <Suggestions id="crons" options={Object.entries(CRONS)} />
      <Suggestions id="zones" options={['UTC', ...Intl.supportedValuesOf('timeZone')].map((each) => [each])} />
      {textOf('cron').trim() !== '' && <Preview />}
      {tool && fields && (fields.length > 0 || typedIn(formOf(tool)).isJson) && (
        <fieldset>
          <legend>Arguments</legend>
          <Fields form={formOf(tool)} fields={fields} />
        </fieldset>
      )}
      <p class="actions">
        <RunButton place={FORM} class="primary">
          Add
        </RunButton>
        {tool && fields && <JsonSwitch form={formOf(tool)} fields={fields} />}
      </p>
      <Outcome place={FORM} />
    </Form>
  );
}

export function NewSchedule(): JSX.Element {
  const [isOpen, setOpen] = useState(() => Object.values(typedIn(FORM).texts).some(Boolean));
  return (
    <details class="card new-schedule" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Add a schedule</summary>
      {isOpen && <ScheduleForm onAdded={() => setOpen(false)} />}
    </details>
  );
}

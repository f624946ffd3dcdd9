// The commands for runs and schedules, with their help.
import { type Command, type Invocation, JSON_FLAG } from './command.ts';

const runs =
  (name: 'list' | 'show' | 'cancel' | 'resume'): Command['run'] =>
  async (invocation: Invocation): Promise<number> =>
    (await import('./commands/runs.ts'))[name](invocation);

const schedule =
  (name: 'add' | 'list' | 'remove' | 'pause' | 'resume' | 'run'): Command['run'] =>
  async (invocation: Invocation): Promise<number> =>
    (await import('./commands/schedule.ts'))[name](invocation);

export const RUN_COMMANDS: Record<string, Command> = {
  'runs list': {
    words: '',
    summary: "List every caller's runs, newest first",
    flags: { json: JSON_FLAG },
    run: runs('list'),
  },
  'runs show': {
    words: 'RUN',
    summary: "Show a run's state, arguments and result",
    flags: { json: JSON_FLAG },
    run: runs('show'),
  },
  'runs cancel': { words: 'RUN', summary: 'Stop a run', run: runs('cancel') },
  'runs resume': {
    words: 'RUN [FILE]',
    summary: "Run an ended run's script again, without the calls that succeeded",
    details:
      'FILE holds a mended script. The new run has the credential of the first. The exit code is 1 if it fails here.',
    flags: { json: { help: 'Print the whole result as JSON' } },
    run: runs('resume'),
  },
  'schedule add': {
    words: 'ID CRON TOOL|FILE [ARGS…]',
    summary: 'Call a tool or run a script at set times',
    details: `CRON has five fields, or six with seconds first. The rest is as for pinion run. A file is read now.

Example:
  pinion schedule add morning '30 9 * * mon-fri' echo text=hello --timezone Europe/Paris`,
    flags: { timezone: { value: 'ZONE', help: 'Such as Europe/Paris (UTC)' } },
    run: schedule('add'),
  },
  'schedule list': { words: '', summary: 'List the schedules', flags: { json: JSON_FLAG }, run: schedule('list') },
  'schedule pause': { words: 'ID', summary: 'Fire no ticks of a schedule for now', run: schedule('pause') },
  'schedule resume': {
    words: 'ID',
    summary: 'Let a paused schedule go on',
    details: 'The ticks of the pause are not made up for.',
    run: schedule('resume'),
  },
  'schedule run': {
    words: 'ID',
    summary: "Start a schedule's run now, even if it is paused",
    details: "A Pinion that serves starts it, with the schedule's credential.",
    run: schedule('run'),
  },
  'schedule remove': { words: 'ID', summary: 'Remove a schedule', run: schedule('remove') },
};

import { type Command, type Invocation, JSON_FLAG } from './command.ts';

export const CALLS_COMMAND: Command = {
  words: '',
  summary: 'Show the failures, refusals and changes of the last 30 days, newest first',
  details: `TIME is how long ago, such as 90m or 2d, or a date and time such as 2030-01-31T22:00.

Examples:
  pinion calls --failed --since 12h
  pinion calls --caller ci --tool 'mcp__github__*' --json`,
  flags: {
    failed: { help: 'Only failures and refusals' },
    caller: { value: 'NAME', help: "Only this caller: a token's name, anonymous, local, and so on" },
    tool: { value: 'PATTERN', help: 'Only these tools; * is a wildcard' },
    since: { value: 'TIME', help: 'Nothing older' },
    until: { value: 'TIME', help: 'Nothing newer' },
    limit: { value: 'N', help: 'How many records, up to 100000 (100, or 10000 as JSON)' },
    json: JSON_FLAG,
  },
  run: async (invocation: Invocation): Promise<number> => (await import('./commands/calls.ts')).calls(invocation),
};

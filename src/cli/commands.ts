// The table of commands, with their help. Most load their code only when they run, to keep start-up fast.

import type { Answer } from '../policy/approvals.ts';
import { CALLS_COMMAND } from './calls-command.ts';
import { type Command, type CommandFlag, type Invocation, JSON_FLAG } from './command.ts';
import { serve, serveStdio } from './commands/serve.ts';
import { MCP_COMMANDS } from './mcp-commands.ts';
import { RUN_COMMANDS } from './run-commands.ts';
import { STORE_COMMANDS } from './store-commands.ts';

const FILTER_FLAGS: Record<string, CommandFlag> = {
  namespace: { value: 'NAME', short: 'n', help: 'Only bin, sbin, docs, core, xmcp, user, or user:NAME' },
  filter: { value: 'TEXT', short: 'f', help: 'Only tools with this in their name or description' },
};

async function runCheck(invocation: Invocation): Promise<number> {
  const { words, flags, settings } = invocation;
  if (words.length === 0) return (await import('./commands/check-config.ts')).checkConfig(invocation);
  const isToolName = /^\w+__\S+$/.test(words[0] as string);
  const mayBeCall = isToolName || words.length > 1 || flags.caller !== undefined || settings.rules.policy.length > 0;
  if (mayBeCall) return (await import('./commands/check-call.ts')).checkCall(invocation);
  return (await import('./commands/check.ts')).check(invocation);
}

function answerCommand(answer: Answer, summary: string): Command {
  const run = async (invocation: Invocation): Promise<number> =>
    (await import('./commands/approvals.ts')).answerApproval(answer, invocation);
  return { words: 'ID', summary, details: 'The exit code is 1 if no such call waits.', run };
}

export const COMMANDS: Record<string, Command> = {
  server: { words: '', summary: 'Speak MCP on stdin and stdout (the default)', run: serveStdio },
  serve: { words: '', summary: 'Speak MCP over HTTP, at / and /mcp', run: serve },
  run: {
    words: 'TOOL [ARGS…]',
    summary: 'Call a tool, or run a script from a file, and print its result',
    details: `TOOL may be the last part of a name. ARGS is a JSON object, key=value pairs, or - to read JSON from stdin.
A .js, .ts or .tcl file may stand in place of TOOL. The exit code is 1 if the call fails.

Examples:
  pinion run tcl_execute '{"script": "expr {2 + 2}"}'
  pinion run search_tools query=json limit=3
  pinion run report.js timeout_ms=120000`,
    flags: { json: { help: 'Print the whole result as JSON' } },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/run.ts')).run(invocation),
  },
  list: {
    words: '',
    summary: 'List the tools',
    flags: { ...FILTER_FLAGS, json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/list.ts')).list(invocation),
  },
  info: {
    words: 'TOOL',
    summary: "Show a tool's description and parameters",
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/info.ts')).info(invocation),
  },
  types: {
    words: '',
    summary: 'Print the tools as TypeScript declarations, for scripts',
    details: `Example:
  pinion types > pinion.d.ts`,
    flags: FILTER_FLAGS,
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/list.ts')).types(invocation),
  },
  ...RUN_COMMANDS,
  calls: CALLS_COMMAND,
  ...MCP_COMMANDS,
  'token create': {
    words: 'NAME',
    summary: 'Make a bearer token, and print it once',
    flags: {
      rights: { value: 'RIGHT,…', help: 'Of basic, gateway, shell, admin and metrics (basic)' },
      tools: { value: 'GLOB,…', help: 'Only these tools; * is a wildcard, and ! denies' },
      expires: { value: 'TIME', help: 'Such as 12h or 30d' },
    },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).create(invocation),
  },
  'token list': {
    words: '',
    summary: 'List the tokens, and the clients connected with them',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).list(invocation),
  },
  'token rotate': {
    words: 'NAME',
    summary: 'Give a token a new secret, and print it once',
    details: 'The token keeps its rights, sessions, sign-ins, OAuth clients, runs and schedules.',
    flags: {
      grace: { value: 'TIME', help: 'How long the old secret goes on working, such as 1h (no time)' },
      expires: { value: 'TIME', help: 'A new expiry, such as 30d (as it was)' },
    },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).rotate(invocation),
  },
  'token revoke': {
    words: 'NAME',
    summary: 'End a token, or one client by its ID, and what it has open',
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).revoke(invocation),
  },
  'approvals list': {
    words: '',
    summary: "Show the calls that wait for a person's approval",
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/approvals.ts')).listApprovals(invocation),
  },
  'approvals approve': answerCommand('approve', 'Let a waiting call run'),
  'approvals deny': answerCommand('deny', 'Refuse a waiting call'),
  ...STORE_COMMANDS,
  doctor: {
    words: '',
    summary: 'Check this machine and the data folder, and say how to mend what is wrong',
    details: 'The exit code is 1 if something that these settings need is wrong.',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/doctor.ts')).doctor(invocation),
  },
  check: {
    words: '[COMMAND|TOOL] [ARGS…]',
    summary: "Check the config file, or give the verdict on a shell command or a tool's call",
    details: `Nothing is run. The exit code is 1 if the file is not valid, the blocklist would refuse the command, or the
policy would deny the call. It is 2 if the policy would ask a person.

Examples:
  pinion check 'git push --force'
  pinion check write_file path=/etc/hosts --caller ci`,
    flags: { caller: { value: 'NAME', help: "Who makes the call: a token's name, anonymous, and so on (local)" } },
    run: runCheck,
  },
  import: {
    words: '[FOLDER]',
    summary: 'Copy what tcl-mcp-server saved, leaving its folder as it is',
    details: 'FOLDER is ~/.local/share/tcl-mcp-server by default. Nothing that is already here is replaced.',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/import.ts')).importCommand(invocation),
  },
};

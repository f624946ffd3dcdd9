import { basename } from 'node:path';
import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import { asPartIf, failedResult, type ToolResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import type { Outcome, ShellAction } from './messages.ts';
import { describeSandbox } from './sandbox-hints.ts';
import type { ShellSettings } from './shells.ts';

/** Performs an action in one of the caller's shell sessions. */
export type UseShell = (session: string, action: ShellAction, context: CallContext) => Promise<Outcome>;

interface CommonArgs {
  session?: string;
  timeout?: number;
}

const DEFAULT_TIMEOUT_S = 30;
const SESSION: JsonObject = field('string', 'The name of the shell, if not "default"', {
  minLength: 1,
  maxLength: 128,
});
const TIMEOUT: JsonObject = field('number', `Seconds to wait (${DEFAULT_TIMEOUT_S})`, { minimum: 0, maximum: 3600 });
const RESULT: JsonObject = objectOf(
  {
    status: { type: 'string', enum: ['exited', 'running'] },
    exit_code: { type: ['integer', 'null'] },
    output: { type: 'string' },
    cwd: { type: 'string' },
    earlier_output: field('string', 'Printed before this command began, as by a background job'),
    note: { type: 'string' },
  },
  ['status', 'exit_code', 'output', 'cwd'],
);
const RUN_AND_INPUT_FIELDS = {
  right: 'shell',
  outputSchema: RESULT,
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
} as const;

const withFinalNewline = (text: string): string => (text === '' || text.endsWith('\n') ? text : `${text}\n`);
const endsInControlCharacter = (text: string): boolean => /\p{Cc}/u.test(text.slice(-1));

function toToolResult(outcome: Outcome): ToolResult {
  if ('refusal' in outcome) return failedResult(outcome.rule ? 'denied' : 'tool_error', `Error: ${outcome.refusal}`);
  if ('closed' in outcome) return textResult(outcome.closed ? 'The session is closed.' : 'There was no such session.');
  const { status, exit_code, output, cwd, earlier_output, note } = outcome.result;
  const state =
    status === 'running' ? 'still running; shell_input waits, types or interrupts' : `exit code ${exit_code}`;
  const earlier = earlier_output ? `[earlier output]\n${withFinalNewline(earlier_output)}[this command]\n` : '';
  const noteLine = note ? `\n${note}` : '';
  const text = `${earlier}${withFinalNewline(output)}[${state}; directory ${cwd}]${noteLine}`;
  return asPartIf(outcome.isPart, { ...textResult(text), structuredContent: outcome.result });
}

/** The words for the shell in a tool's description. */
export const describeShell = (program: string): string => `a persistent ${basename(program)} on a terminal`;

export function shellTools(act: UseShell, settings: ShellSettings): Tool[] {
  const sandbox = settings.sandbox === 'off' ? '' : ` ${describeSandbox(settings)}`;
  const call = (session: string | undefined, action: ShellAction, context: CallContext): Promise<ToolResult> =>
    act(session ?? 'default', action, context).then(toToolResult);
  return [
    {
      ...RUN_AND_INPUT_FIELDS,
      name: 'shell_run',
      description:
        `Runs a command in ${describeShell(settings.shellProgram)}. Gives the exit code, and stdout and stderr as one output. ` +
        'A non-zero exit_code is not an error, so check it. The directory, variables and functions persist. ' +
        `A command that outlasts its timeout or asks for input has status "running", and shell_input reaches it.${sandbox}`,
      inputSchema: objectOf({ command: field('string', 'One or more lines'), session: SESSION, timeout: TIMEOUT }, [
        'command',
      ]),
      handler: (
        { command, session, timeout = DEFAULT_TIMEOUT_S }: CommonArgs & { command: string },
        context: CallContext,
      ): Promise<ToolResult> => call(session, { kind: 'run', command, timeoutMs: timeout * 1000 }, context),
    },
    {
      ...RUN_AND_INPUT_FIELDS,
      name: 'shell_input',
      description: 'Types to the running command, interrupts it, or with neither waits for it. Returns its new output.',
      inputSchema: objectOf({
        session: SESSION,
        text: field('string', 'What to type. Enter follows, unless it ends in a newline or a control character.'),
        enter: field('boolean', 'false leaves Enter out'),
        interrupt: field('boolean', 'Control-C. A second in a row kills the foreground job.'),
        timeout: TIMEOUT,
      }),
      handler(
        args: CommonArgs & { text?: string; enter?: boolean; interrupt?: boolean },
        context: CallContext,
      ): Promise<ToolResult> {
        const { session, text, timeout, enter = true, interrupt = false } = args;
        const needsEnter = text && enter && !endsInControlCharacter(text);
        const typed = needsEnter ? `${text}\n` : text;
        const timeoutMs = timeout === undefined ? undefined : timeout * 1000;
        return call(session, { kind: 'input', text: typed || undefined, interrupt, timeoutMs }, context);
      },
    },
    {
      name: 'shell_close',
      description: 'Ends a shell session, and every process that it started.',
      inputSchema: objectOf({ session: SESSION }),
      annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
      right: 'shell',
      handler: ({ session }: CommonArgs, context: CallContext): Promise<ToolResult> =>
        call(session, { kind: 'close' }, context),
    },
  ];
}

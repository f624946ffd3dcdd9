// A command's result, as a model gets it and as a script does.
import { tooLargeForScript } from '../core/whole-result.ts';
import type { Outcome } from './messages.ts';
import type { SessionResult } from './session.ts';

const EARLIER_NOTE = 'What was printed before this command was too long to keep whole, and is left out.';
const NOT_KEPT =
  'its output was past --shell-output-kb before a script asked for it, and was not kept whole. Start it from the script.';

export function forModel({ status, exit_code, output, cwd, earlier, note }: SessionResult): Outcome {
  return {
    result: { status, exit_code, output: output.shown, cwd, earlier_output: earlier.shown || undefined, note },
    isPart: output.whole === undefined,
  };
}

export function forScript(result: SessionResult, maxBytes: number): Outcome {
  const { status, exit_code, output, cwd, earlier } = result;
  if (output.whole === undefined) {
    const state = status === 'running' ? 'The command is still running' : `The command exited with ${exit_code}`;
    if (output.bytes <= maxBytes) return { refusal: `${state}, but ${NOT_KEPT}` };
    return { refusal: tooLargeForScript(`${state}, but its output`, maxBytes, 'Filter it, send it to a file').message };
  }
  // What others printed earlier is no reason to fail this command.
  const hasEarlier = earlier.whole !== undefined && earlier.bytes + output.bytes <= maxBytes;
  const earlier_output = (hasEarlier && earlier.whole) || undefined;
  const note = hasEarlier ? result.note : `${result.note ?? ''} ${EARLIER_NOTE}`.trim();
  return { result: { status, exit_code, output: output.whole, cwd, earlier_output, note } };
}

import type { Reason } from '../../base/reasons.ts';
import { failedResult, type ToolResult, textResult } from '../../core/result.ts';
import { LANGUAGES } from '../languages.ts';
import type { Job, JobResult, Stopped } from './job.ts';
import { MAX_TIMEOUT_MS, type ScriptLimits } from './limits.ts';
import { truncate } from './remarks.ts';

const MAX_TRACE_LENGTH = 1000;
/** How much is shown of output that went past its limit. */
const OVERFLOW_SAMPLE_LENGTH = 4000;

const REASONS: Record<Stopped['reason'], Reason> = {
  time: 'timeout',
  memory: 'limit',
  calls: 'limit',
  budget: 'limit',
  output: 'limit',
  stack: 'script_error',
  exit: 'script_error',
  cancelled: 'cancelled',
  crash: 'crashed',
  unsaved: 'limit',
  busy: 'limit',
  starved: 'limit',
};

function appendOnNewLine(printed: string, text: string): string {
  const needsNewline = printed !== '' && text !== '' && !printed.endsWith('\n');
  return needsNewline ? `${printed}\n${text}` : printed + text;
}

export function explain({ reason, detail }: Stopped, job: Job, limits: ScriptLimits): string {
  switch (reason) {
    case 'time':
      return `The script was stopped at its time limit of ${job.timeoutMs} ms. ${detail}, or raise timeout_ms (at most ${MAX_TIMEOUT_MS}).`;
    case 'memory':
      return `The script was stopped at its memory limit of ${limits.memoryBytes / 2 ** 20} MB. Hold less data at once, or raise --tcl-memory-mb.`;
    case 'calls':
      return detail as string;
    case 'budget':
      return `The script was stopped. ${detail}`;
    case 'output':
      return `The script was stopped at its output limit of ${limits.outputBytes / 2 ** 10} KB. Print and return less, or raise --tcl-output-kb.${detail ? `\n${detail}` : ''}`;
    case 'stack':
      return 'The script was stopped by a stack overflow: its recursion or nesting is too deep. Use a loop, or flatter data.';
    case 'exit':
      return `The script called exit ${detail}, but there is no process to end. Use return to end a script with a value.`;
    case 'cancelled':
      return 'The script was cancelled before it finished.';
    case 'crash':
      return `The ${LANGUAGES[job.language].name} interpreter crashed (${detail}). Other calls are not affected.`;
    case 'unsaved':
      return `The script ran, but its session was left as it was: all sessions together may hold ${limits.sessionBytes / 2 ** 20} MB, of which a share is kept for other credentials. Keep less, end a session, or raise --tcl-sessions-mb and --max-memory-mb.`;
    case 'busy':
      return `The server is busy: ${limits.workers} scripts are running and the queue of ${limits.queueLength} is full. Try again later, or raise --tcl-workers or --tcl-queue.`;
    case 'starved':
      return `The server is busy: the script reached its time limit of ${job.timeoutMs} ms while waiting for a worker. Try again later, or raise --tcl-workers.`;
  }
}

/** A job's result as one text: what the script printed, then its value or what went wrong. */
export function report(printed: string, result: JobResult, job: Job, limits: ScriptLimits): ToolResult {
  if (result.kind === 'value') {
    const text = appendOnNewLine(printed, result.value);
    if (!result.blocks?.length) return textResult(text);
    return { content: text === '' ? result.blocks : [{ type: 'text', text }, ...result.blocks] };
  }
  if (result.kind === 'error') {
    const { message, trace, line } = result;
    // Tcl's stack trace usually starts by repeating the message.
    const frames = trace === '' || trace.startsWith(message) ? trace.slice(message.length) : `\n${trace}`;
    const heading = line === 0 ? 'Error' : `Error at line ${line}`;
    // Tcl's message for a bad expression ends by quoting it.
    const withoutQuote = message.replace(/\nin expression ".*/s, '');
    const gist = `${heading}: ${withoutQuote}`;
    if (job.hidesSource) return failedResult('script_error', appendOnNewLine(printed, gist), gist);
    const quote = LANGUAGES[job.language].quoteLine(job.program.script, line);
    const whole = `${heading}: ${message}${quote}${truncate(frames, MAX_TRACE_LENGTH)}`;
    return failedResult('script_error', appendOnNewLine(printed, whole), gist);
  }
  const shown = result.reason === 'output' ? truncate(printed, OVERFLOW_SAMPLE_LENGTH) : printed;
  const gist = explain(result, job, limits);
  return failedResult(REASONS[result.reason], appendOnNewLine(shown, `Error: ${gist}`), gist);
}

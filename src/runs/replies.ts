// What a model is told of runs.
import { type ToolResult, textOf } from '../core/result.ts';
import type { RunView } from '../core/runs.ts';

const howToWait = (run: string): string => `Call bin__run_wait with {"run": "${run}"} for its result.`;

export function startedReply({ run, status }: RunView, isTakenUp: boolean): ToolResult {
  const where = isTakenUp ? 'goes on in the background' : 'goes on in a Pinion that serves with this config file';
  const text = `${run} is stored, and ${where}. ${howToWait(run)}`;
  return { content: [{ type: 'text', text }], structuredContent: { run, status } };
}

/** A run that has ended gives its call's own blocks first. */
export function runReply({ run, status, reason, calls, output, result }: RunView): ToolResult {
  if (result) {
    const content = [...result.content, { type: 'text', text: `The status of ${run} is ${status}.` }];
    return { content, structuredContent: { run, status, text: textOf(result) }, _meta: result._meta };
  }
  const state = [`${run} is ${status}.`, reason, `Calls answered so far: ${calls}.`, howToWait(run)];
  const text = state.filter(Boolean).join(' ') + (output ? `\nOutput so far:\n${output}` : '');
  return {
    content: [{ type: 'text', text }],
    structuredContent: { run, status, reason, calls, output: output || undefined },
  };
}

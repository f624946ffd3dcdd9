// What a person can do in the console, and no model by a tool. All else that the page does is an ordinary tool call.

import { type ToolResult, textResult } from '../../core/result.ts';
import { asShownTo } from '../../core/tool.ts';
import { invalidRequest, quoted } from '../../protocol/jsonrpc.ts';
import { type ActionRequest, dataResult, type PageAction, requireOperator } from './request.ts';
import { mayAnswerFor, mayEdit } from './rights.ts';
import { SERVER_ACTIONS } from './server-actions.ts';
import { TOKEN_ACTIONS } from './token-actions.ts';

export type { ActionRequest };

async function answerApproval(request: ActionRequest, answer: 'approve' | 'deny'): Promise<ToolResult> {
  const { pipeline, approvals, caller, elsewhere, given } = request;
  requireOperator(request, 'Answering');
  const id = given('id');
  const here = approvals();
  const waiting = here?.list().find((view) => view.id === id) ?? elsewhere.find(id);
  const isAnswered =
    waiting !== undefined &&
    mayAnswerFor(caller, pipeline.registry.find(waiting.tool)) &&
    ((await here?.answer(id, answer, caller.id)) || (await elsewhere.answer(id, answer, caller.id)));
  if (!isAnswered) {
    throw invalidRequest('That call is not waiting. It was answered or cancelled, or its time ran out.', 404);
  }
  const message = `${id}: ${waiting.tool} for ${waiting.caller}`;
  await pipeline.report({ caller, tool: `(approvals ${answer})`, message });
  return textResult(`${answer === 'approve' ? 'Approved' : 'Denied'} ${waiting.tool} for ${waiting.caller}.`);
}

/** The whole record, of which bin__inspect_tool leaves out the grants and the examples. */
function openTool({ pipeline, savedTools, caller, given }: ActionRequest): ToolResult {
  const tool = pipeline.registry.find(given('name'));
  const record = tool && mayEdit(caller, tool) && savedTools.records.get(tool.name);
  if (!record) throw invalidRequest(`${quoted(given('name'))} is not a saved tool that this credential may edit.`, 404);
  const { grantor: _grantor, format: _format, ...fields } = record;
  return dataResult(fields);
}

/** What the list leaves out of another server's tool. */
function describeTool({ pipeline, caller, given }: ActionRequest): ToolResult {
  const tool = pipeline.registry.find(given('name'));
  if (!tool || !caller.mayCall(tool))
    throw invalidRequest(`This credential may call no ${quoted(given('name'))}.`, 404);
  const { description, inputSchema } = asShownTo(tool, caller);
  return dataResult({ description, inputSchema });
}

/** By their paths under /console/. */
export const ACTIONS: Record<string, PageAction> = {
  approve: (request) => answerApproval(request, 'approve'),
  deny: (request) => answerApproval(request, 'deny'),
  'open-tool': openTool,
  'describe-tool': describeTool,
  ...SERVER_ACTIONS,
  ...TOKEN_ACTIONS,
};

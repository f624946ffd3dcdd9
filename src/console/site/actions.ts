// What a person can do in the console, and no model by a tool. All else that the page does is an ordinary tool call.

import type { JsonObject } from '../../base/json.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Caller } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import { errorResult, type ToolResult, textResult } from '../../core/result.ts';
import { ACCEPT_ANY } from '../../core/tool.ts';
import { runMcpCommand } from '../../gateway/admin/tools.ts';
import type { Server } from '../../gateway/server.ts';
import { invalidRequest, quoted } from '../../protocol/jsonrpc.ts';
import type { ApprovalsElsewhere } from './approvals.ts';
import { changeStampOf } from './lists.ts';
import { mayAnswerFor, mayEdit, maySeeServer, maySignIn } from './rights.ts';
import type { ConsoleSources } from './sources.ts';

export interface ActionRequest extends ConsoleSources {
  caller: Caller;
  isOperator: boolean;
  elsewhere: ApprovalsElsewhere;
  /** Where the browser reaches Pinion. */
  origin: string;
  /** The query's parameter of that name, or the empty string. */
  given(name: string): string;
}

type PageAction = (request: ActionRequest) => MaybePromise<ToolResult>;

function requireOperator({ isOperator }: ActionRequest, what: string): void {
  if (!isOperator)
    throw invalidRequest(`${what} takes PINION_TOKEN, or a stored token with the admin right and --privileged.`, 403);
}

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
  return textResult(`${answer === 'approve' ? 'Approved' : 'Denied'} ${waiting.tool} for ${waiting.caller}.`);
}

/** The whole record, of which bin__inspect_tool leaves out the grants and the examples. */
function openTool({ pipeline, savedTools, caller, given }: ActionRequest): ToolResult {
  const tool = pipeline.registry.find(given('name'));
  const record = tool && mayEdit(caller, tool) && savedTools.records.get(tool.name);
  if (!record) throw invalidRequest(`${quoted(given('name'))} is not a saved tool that this credential may edit.`, 404);
  const { grantor: _grantor, format: _format, ...fields } = record;
  return { content: [], structuredContent: fields };
}

/** Passes through the pipeline like an admin's tool, so that patterns, policy and the audit log hold. */
function reviewPin(
  { pipeline, gateway, caller, given }: ActionRequest,
  operation: 'diff' | 'accept',
): MaybePromise<ToolResult> {
  const args = { server_id: given('server'), ...(operation === 'accept' && { digest: given('digest') }) };
  const tool = {
    name: `sbin__mcp_${operation}`,
    description: '',
    inputSchema: {},
    right: 'admin' as const,
    check: ACCEPT_ANY,
    handler: (checked: JsonObject): Promise<ToolResult> => runMcpCommand(gateway, { operation, args: checked }),
  };
  return pipeline.callDraft(tool, args, new CallContext(caller));
}

/** Asking the server may itself find a newer change, which the page's list has yet to hear of. So both stamps hold. */
async function showChange(request: ActionRequest): Promise<ToolResult> {
  const stamp = (): string | undefined => changeStampOf(request.gateway.find(request.given('server')));
  const before = stamp();
  const result = await reviewPin(request, 'diff');
  if (result.isError) return result;
  return { ...result, structuredContent: { ...(result.structuredContent as JsonObject), stamps: [before, stamp()] } };
}

async function acceptChange(request: ActionRequest): Promise<ToolResult> {
  requireOperator(request, 'Accepting a change');
  const result = await reviewPin(request, 'accept');
  // The gateway's own words point to the command line.
  if (!(result.structuredContent as JsonObject | undefined)?.outdated) return result;
  return errorResult('Nothing was accepted, as the server has changed again. Choose Show the change.');
}

function serverToSignIn({ gateway, caller, given }: ActionRequest): Server {
  const id = given('server');
  const server = gateway.find(id);
  if (server && maySignIn(caller, server)) return server;
  if (!server || !maySeeServer(caller, server)) throw invalidRequest(`MCP server ${quoted(id)} not found.`, 404);
  if (server.config.url === undefined) throw invalidRequest(`${id} is a command, and only a URL has a sign-in.`);
  throw invalidRequest(`This credential may not sign in to ${id}. Use a token with the admin and gateway rights.`, 403);
}

async function signIn(request: ActionRequest): Promise<ToolResult> {
  const { config } = serverToSignIn(request);
  const { linkFor } = await import('../../sign-in/commands.ts');
  const address = await linkFor(await request.signIn.load(), config, request.caller.id, new URL(request.origin).origin);
  return { content: [], structuredContent: { address } };
}

async function signOut(request: ActionRequest): Promise<ToolResult> {
  const server = serverToSignIn(request);
  const { logOut } = await import('../../sign-in/log-out.ts');
  return textResult(await logOut(await request.signIn.load(), server, request.caller.id));
}

/** By their paths under /console/. */
export const ACTIONS: Record<string, PageAction> = {
  approve: (request) => answerApproval(request, 'approve'),
  deny: (request) => answerApproval(request, 'deny'),
  'open-tool': openTool,
  'show-change': showChange,
  'accept-change': acceptChange,
  'sign-in': signIn,
  'sign-out': signOut,
};

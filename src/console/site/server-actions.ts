// What a person can do to a server in the console, and no model by a tool.
import { parseExact } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import { CallContext } from '../../core/context.ts';
import { errorResult, type ToolResult, textResult } from '../../core/result.ts';
import type { Tool } from '../../core/tool.ts';
import { editServer, settingsToEdit } from '../../gateway/admin/editing.ts';
import { runMcpCommand } from '../../gateway/admin/tools.ts';
import type { Server } from '../../gateway/server.ts';
import { invalidRequest, quoted } from '../../protocol/jsonrpc.ts';
import { adminAction } from './admin-action.ts';
import { changeStampOf } from './lists.ts';
import { type ActionRequest, dataResult, type PageAction, requireOperator } from './request.ts';
import { mayInspectServers, maySeeServer, maySignIn } from './rights.ts';

/** Passes through the pipeline like an admin's tool, so that patterns, policy and the audit log hold. */
function reviewPin(
  { pipeline, gateway, caller, given }: ActionRequest,
  operation: 'diff' | 'accept',
): MaybePromise<ToolResult> {
  const args = { server_id: given('server'), ...(operation === 'accept' && { digest: given('digest') }) };
  const run = (checked: JsonObject): Promise<ToolResult> => runMcpCommand(gateway, { operation, args: checked });
  const tool = { ...adminAction(`sbin__mcp_${operation}`, run), annotations: { readOnlyHint: operation === 'diff' } };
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
  await request.pipeline.report({ caller: request.caller, tool: '(mcp login)', message: `${config.id}: began` });
  return dataResult({ address });
}

/** Each step of a sign-in is stored, so any instance can tell. `link` is the end of the link that the page has. */
async function signInProgress(request: ActionRequest): Promise<ToolResult> {
  const { config } = serverToSignIn(request);
  const { signInOf } = await import('../../sign-in/commands.ts');
  const { hasLink } = await import('../../sign-in/oauth/linked-login.ts');
  const { hasPassed } = await import('../../sign-in/oauth/record.ts');
  const record = await (await signInOf(await request.signIn.load(), config, request.caller.id)).file.read();
  const isBegun = record?.flow !== undefined && !hasPassed(record.flow.expires_at);
  const step = record && hasLink(record, request.given('link')) ? 'link' : isBegun ? 'begun' : 'over';
  return dataResult({ step, since: record?.login?.access_token && record.login.signed_in_at });
}

async function signOut(request: ActionRequest): Promise<ToolResult> {
  const server = serverToSignIn(request);
  const { logOut } = await import('../../sign-in/log-out.ts');
  const outcome = await logOut(await request.signIn.load(), server, request.caller.id);
  await request.pipeline.report({ caller: request.caller, tool: '(mcp logout)', message: server.config.id });
  return textResult(outcome);
}

function addTool({ pipeline, caller }: ActionRequest): Tool {
  const tool = pipeline.registry.find('sbin__mcp_add');
  if (tool && caller.mayCall(tool) && mayInspectServers(caller)) return tool;
  throw invalidRequest('Editing a server takes a credential that may call sbin__mcp_add and sbin__mcp_info.', 403);
}

async function openServer(request: ActionRequest): Promise<ToolResult> {
  addTool(request);
  return dataResult(await settingsToEdit(request.gateway, request.given('server')));
}

function settingsIn(json: string): JsonObject {
  try {
    const settings = parseExact(json);
    if (isObject(settings)) return settings;
  } catch {
    // The parser's message would quote the text, which may hold a secret.
  }
  throw invalidRequest('The settings must be a JSON object.');
}

/** To a policy, an approval and the audit log this is a call of sbin__mcp_add, with the stored secrets still hidden. */
function saveServer(request: ActionRequest): MaybePromise<ToolResult> {
  const { pipeline, gateway, caller, given } = request;
  const handler = (settings: JsonObject): Promise<ToolResult> => editServer(gateway, settings, given('stamp'));
  return pipeline.callDraft({ ...addTool(request), handler }, settingsIn(given('settings')), new CallContext(caller));
}

export const SERVER_ACTIONS: Record<string, PageAction> = {
  'open-server': openServer,
  'save-server': saveServer,
  'show-change': showChange,
  'accept-change': acceptChange,
  'sign-in': signIn,
  'sign-in-progress': signInProgress,
  'sign-out': signOut,
};

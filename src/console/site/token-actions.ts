// Making, rotating and revoking tokens. These are no tools, so no model, script or schedule can reach them.
import { createToken, listTokens, revokeToken, rotateToken, type ShownToken } from '../../auth/token-changes.ts';
import { isExpired } from '../../auth/tokens.ts';
import { A_DURATION, durationMs } from '../../base/duration.ts';
import { UserError } from '../../base/user-error.ts';
import { type ToolResult, textResult } from '../../core/result.ts';
import { RIGHTS, type Right, withImplied } from '../../core/rights.ts';
import { isToolPattern } from '../../core/tool-patterns.ts';
import { setAsideHomesOf } from '../../gateway/leftovers/homes.ts';
import { invalidRequest, quoted } from '../../protocol/jsonrpc.ts';
import type { TokenList } from '../token-views.ts';
import { type ActionRequest, dataResult, type PageAction } from './request.ts';

type TokenAction = (request: ActionRequest, list: TokenList) => Promise<ToolResult>;

const NO_ADMIN = 'Tokens are managed with PINION_TOKEN or a stored token with the admin right, and need --privileged.';
const NARROW = 'A token that is limited to some tools cannot manage tokens, as it could make one that is not.';

const wordsIn = (text: string): string[] => text.split(/[,\n]/).flatMap((word) => word.trim() || []);

function durationIn({ given }: ActionRequest, name: string, label: string): number | undefined {
  const ms = durationMs(given(name));
  if (ms === undefined && given(name).trim() !== '') throw new UserError(`${label} must be ${A_DURATION}, or empty.`);
  return ms;
}

/** To make or rotate a token is to hold its secret, and so its rights. */
function requireRights({ ownRights }: TokenList, wanted: string[]): void {
  const lacking = wanted.find((right) => !ownRights.includes(right));
  if (lacking === undefined) return;
  if (!RIGHTS.includes(lacking as Right)) throw new UserError(`${quoted(lacking)} is not one of ${RIGHTS.join(', ')}.`);
  throw invalidRequest(
    `That token has the ${lacking} right, which yours has not. Use pinion token on the server.`,
    403,
  );
}

function asAdmin(action: TokenAction): PageAction {
  return async (request) => {
    const { caller, isOperator, credentials, store } = request;
    if (!isOperator || !caller.rights.has('admin')) throw invalidRequest(NO_ADMIN, 403);
    if (caller.tools !== undefined) throw invalidRequest(NARROW, 403);
    const { tokens, clients } = await listTokens(store);
    const isOwner = credentials.kindOf(caller) === 'owner';
    const own = isOwner ? undefined : tokens.find(({ name }) => caller.id.startsWith(`${name}#`));
    const viewOf = (token: ShownToken): TokenList['tokens'][number] => ({
      ...token,
      isOwn: token === own,
      isExpired: isExpired(token),
    });
    // The caller has only the rights that are switched on now, while a token outlasts the flags.
    const ownRights = [...(isOwner ? RIGHTS : withImplied(own?.rights ?? []))];
    return action(request, { tokens: tokens.map(viewOf), clients, ownRights });
  };
}

const create: TokenAction = async (request, list) => {
  const { store, pipeline, caller, given } = request;
  const [name, rights, tools] = [given('name').trim(), [...new Set(wordsIn(given('rights')))], wordsIn(given('tools'))];
  if (rights.length === 0) throw new UserError('Choose at least one right.');
  requireRights(list, rights);
  const bad = tools.find((pattern) => !isToolPattern(pattern));
  if (bad)
    throw new UserError(`${quoted(bad)} is no tool's name. * stands for any text, and ! before a name denies it.`);
  const lifetimeMs = durationIn(request, 'expires', 'The lifetime');
  const token = { name, rights: rights as Right[], tools: tools.length > 0 ? tools : undefined, lifetimeMs };
  const secret = await createToken(store, token);
  await pipeline.report({ caller, tool: '(token create)', message: `${name} --rights ${rights}` });
  return dataResult({ secret });
};

const rotate: TokenAction = async (request, list) => {
  const { store, pipeline, caller, given } = request;
  const name = given('name');
  const rights = list.tokens.find((token) => token.name === name)?.rights ?? [];
  requireRights(
    list,
    rights.filter((right) => RIGHTS.includes(right as Right)),
  );
  const graceMs = durationIn(request, 'grace', 'The grace');
  const secret = await rotateToken(store, name, {
    graceMs,
    lifetimeMs: durationIn(request, 'expires', 'The lifetime'),
  });
  await pipeline.report({ caller, tool: '(token rotate)', message: name });
  return dataResult({ secret });
};

const revoke: TokenAction = async ({ store, dataDir, pipeline, caller, given }) => {
  const name = given('name');
  const callerIds = await revokeToken(store, name);
  await pipeline.report({ caller, tool: '(token revoke)', message: name });
  return textResult(`Revoked ${name}. ${setAsideHomesOf(dataDir, name, callerIds) ?? ''}`.trim());
};

export const TOKEN_ACTIONS: Record<string, PageAction> = {
  'list-tokens': asAdmin(async (_request, list) => dataResult({ ...list })),
  'create-token': asAdmin(create),
  'rotate-token': asAdmin(rotate),
  'revoke-token': asAdmin(revoke),
};

// The tools, servers and approvals that one viewer may see.

import { nowMs } from '../../base/clock.ts';
import { stringifyExact } from '../../base/exact-json.ts';
import { logBug } from '../../base/log.ts';
import type { Caller } from '../../core/caller.ts';
import type { Tool } from '../../core/tool.ts';
import { lacksSignIn } from '../../gateway/accounts/lacks.ts';
import { serverDetails, stateName, toolCount } from '../../gateway/admin/status.ts';
import type { Status } from '../../gateway/backend.ts';
import { digest, serverPrefix } from '../../gateway/catalog/names.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { Server } from '../../gateway/server.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import type { ApprovalView } from '../../policy/question.ts';
import type { LazySignIn } from '../../sign-in/service.ts';
import type { FeedEntry, List } from '../feed.ts';
import type { ServerDetails, ServerView, SignInView, ToolView, WaitingCall } from '../views.ts';
import type { ApprovalsElsewhere } from './approvals.ts';
import { mayAnswerFor, mayEdit, mayInspectServers, maySeeServer, maySignIn } from './rights.ts';
import type { ConsoleSources } from './sources.ts';

/** Servers announce no changes, so they are looked at this often. */
const SERVERS_EVERY_MS = 400;
/** Other servers may have thousands of tools. The rest of such a description, and its schema, come when it is opened. */
const LISTED_DESCRIPTION_LENGTH = 200;

/** Every tool that the caller may call, whatever --list-tools says. */
export function toolList({ pipeline: { registry }, savedTools }: ConsoleSources, caller: Caller): List {
  const viewOf = (tool: Tool): ToolView => {
    const { name: id, alias, description, origin } = tool;
    if (origin?.kind === 'member') return { id, alias, description: description.slice(0, LISTED_DESCRIPTION_LENGTH) };
    const saved = mayEdit(caller, tool) ? savedTools.records.get(id) : undefined;
    return { id, alias, description, inputSchema: tool.inputSchema, savedAt: saved && (saved.created_at ?? '') };
  };
  return {
    // The registry keeps one array until a tool changes.
    version: (): unknown => registry.all(),
    entries: (): FeedEntry[] =>
      registry.visibleTo(caller).map((tool) => ({ id: tool.name, stamp: tool, view: () => viewOf(tool) })),
  };
}

const stamps: WeakMap<object, string> = new WeakMap();

/** Differs whenever what a pinned server withholds does, so that a page can tell that its diff is old. */
export function changeStampOf(server: Server | undefined): string | undefined {
  const withheld = server?.catalogKeeper.comparison?.withheld;
  if (withheld === undefined) return undefined;
  if (!stamps.has(withheld)) stamps.set(withheld, digest(JSON.stringify(withheld)));
  return stamps.get(withheld);
}

/** Working out what a confined server may reach reads the disk, so it is done once for its settings. */
const settingsShown: WeakMap<ServerConfig, ServerDetails> = new WeakMap();

/** A scoped server's own connection only fetches its lists. The viewer's instance is what the viewer's calls meet. */
function servingPart(server: Server, caller: Caller): Pick<Server, 'status'> {
  const own = server.instances?.find(caller);
  const isOff = server.state === 'disabled' || server.state === 'disconnected';
  return own === undefined || own.state === 'idle' || isOff ? server : own;
}

function detailsOf(gateway: Gateway, server: Server, status: Status): ServerDetails {
  const settings = settingsShown.get(server.config) ?? (serverDetails(server) as unknown as ServerDetails);
  settingsShown.set(server.config, settings);
  const { description, command, url, openapi, variables, headers, reach, pinned } = settings;
  return {
    description,
    command,
    url,
    openapi,
    variables,
    headers,
    reach,
    pinned,
    declared_in: gateway.sourceOf(server.config.id),
    withheld: server.catalogKeeper.withheld,
    changeStamp: changeStampOf(server),
    instances: server.instances?.summaries,
    failing: server.instances?.failing ?? [],
    pid: status.pid,
    revision: status.revision,
    last_error: status.log.lastError,
    stderr: status.log.tail,
  };
}

/** Reading rests this many times as long as it took, as the pages' own work does. */
const REST_RATIO = 50;
const MAX_REST_MS = 4000;

interface Standing {
  /** The server is known to want a sign-in that the viewer's calls would lack. */
  isMissing: boolean;
  view?: SignInView;
}

async function standingOf(service: LazySignIn, caller: Caller, server: Server): Promise<Standing> {
  const { config, isScoped } = server;
  const signIns = await service.load();
  const signIn = await signIns.ofCaller(config, caller.id);
  if (signIn === undefined || signIn.needsNoPerson) return { isMissing: false };
  const isMissing = await lacksSignIn({ signIn: service }, server, caller.id);
  // A REST API without `oauth` may need no account at all, until it says so.
  if (config.openapi && !config.oauth && !isMissing && !signIn.login) return { isMissing };
  // All callers without a token would share one account.
  if (!maySignIn(caller, server) || (isScoped && caller.id === 'anonymous')) return { isMissing };
  return { isMissing, view: { since: signIn.login?.signed_in_at, wantedScopes: signIn.file.read()?.wanted_scopes } };
}

export function serverList({ gateway, signIn }: ConsoleSources, caller: Caller): List {
  // A list cannot wait for the disk, so it shows the viewer's sign-ins as the last reading found them.
  const standings = new WeakMap<Server, Standing>();
  let nextReadingAt = 0;
  const readStandings = async (servers: Server[]): Promise<void> => {
    const began = nowMs();
    nextReadingAt = Infinity;
    for (const server of servers.filter(({ config }) => config.url !== undefined)) {
      // A damaged file or an unset variable shows as the server's last error.
      standings.set(server, await standingOf(signIn, caller, server).catch(() => ({ isMissing: false })));
    }
    nextReadingAt = nowMs() + Math.min((nowMs() - began) * REST_RATIO, MAX_REST_MS);
  };
  const entryOf = (server: Server): FeedEntry => {
    const standing = standings.get(server) ?? { isMissing: false };
    const serving = servingPart(server, caller);
    const view: ServerView = {
      id: server.config.id,
      name: server.config.name,
      prefix: server.config.prefix ?? serverPrefix(server.config.id),
      state: stateName(serving, standing.isMissing),
      tools: toolCount(server),
      restarts: serving.status.restarts,
      isScoped: server.isScoped,
      isOwnInstance: serving !== server,
      signIn: standing.view,
      details: mayInspectServers(caller) ? detailsOf(gateway, server, serving.status) : undefined,
    };
    return { id: view.id, stamp: JSON.stringify(view), view: () => view };
  };
  return {
    version: (): unknown => Math.floor(nowMs() / SERVERS_EVERY_MS),
    entries: (): FeedEntry[] => {
      const servers = gateway.servers.filter((server) => maySeeServer(caller, server));
      // Any process may sign in or out, so there is no event to wait for.
      if (nowMs() >= nextReadingAt) readStandings(servers).catch(logBug);
      return servers.map(entryOf);
    },
  };
}

/** An operator sees every call that it may answer, in any process. Anyone else sees only its own, in this one. */
export function approvalList(
  { pipeline: { registry }, approvals }: ConsoleSources,
  caller: Caller,
  isOperator: boolean,
  elsewhere: ApprovalsElsewhere,
): List {
  const mayAnswer = ({ tool }: ApprovalView): boolean => isOperator && mayAnswerFor(caller, registry.find(tool));
  // A call that a saved tool makes under a grant is that tool's own business, like its script.
  const isOwn = (approval: ApprovalView): boolean => {
    const tool = registry.find(approval.tool);
    const isSameParty = approval.caller === caller.id && (approval.origin ?? '') === (caller.owner.origin ?? '');
    return isSameParty && tool !== undefined && caller.mayCall(tool);
  };
  const viewOf = (approval: ApprovalView, isElsewhere: boolean): WaitingCall => ({
    id: approval.id,
    caller: approval.caller,
    tool: approval.tool,
    arguments: stringifyExact(approval.arguments, 2),
    ...(isOperator && {
      path: approval.path,
      script: approval.script,
      script_of: approval.script_of,
      rule: approval.rule,
    }),
    expires_at: approval.expires_at,
    isElsewhere,
  });
  const entryOf = (approval: ApprovalView, isElsewhere: boolean): FeedEntry => ({
    id: approval.id,
    stamp: approval.id,
    view: () => viewOf(approval, isElsewhere),
  });
  return {
    version: (): unknown => (approvals() || isOperator ? nowMs() : undefined),
    entries: (): FeedEntry[] => {
      const here = (approvals()?.list() ?? []).filter((approval) => mayAnswer(approval) || isOwn(approval));
      const others = isOperator ? elsewhere.list().filter(mayAnswer) : [];
      return [...here.map((each) => entryOf(each, false)), ...others.map((each) => entryOf(each, true))];
    },
  };
}

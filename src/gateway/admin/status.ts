import type { JsonObject } from '../../base/json.ts';
import { CALL_LIMIT_MS } from '../../client/time-limit.ts';
import { howToSignIn } from '../accounts/need.ts';
import type { State } from '../backend.ts';
import { isOffered } from '../catalog/names.ts';
import type { Server } from '../server.ts';
import { reachOf } from '../settings/reach.ts';
import { redact, shownTarget } from '../settings/secrets.ts';

/** For each state: the status that tcl-mcp-server would report, and a description. */
const STATES: Record<State, [status: string, meaning: string]> = {
  idle: ['Disconnected', 'idle; it starts on its first call'],
  starting: ['Connecting', 'starting'],
  running: ['Connected', 'running'],
  waiting: ['Connecting', 'waiting to restart'],
  needs_sign_in: ['Needs sign-in', 'waiting for someone to sign in'],
  disconnected: ['Disconnected', 'disconnected until it is connected again'],
  failed: ['Error', 'failed; connect revives it'],
  disabled: ['Disabled', 'disabled; it never starts'],
};

/** `lacksSignIn` is what the data folder says for whoever asks, which a server that is not running cannot know. */
function shownState({ status }: Pick<Server, 'status'>, lacksSignIn: boolean): State {
  const { state, signInRefusal, isUnreachable } = status;
  if (isUnreachable) return 'waiting';
  // A scoped server restarts to fetch its lists, which does nothing for a caller who has not signed in.
  if (lacksSignIn && state === 'starting') return 'needs_sign_in';
  const isWanted = lacksSignIn || signInRefusal?.status === 401;
  return isWanted && (state === 'idle' || state === 'running') ? 'needs_sign_in' : state;
}

export const statusOf = (server: Server, lacksSignIn: boolean = false): string =>
  STATES[shownState(server, lacksSignIn)][0];

/** How to sign in, if that is wanted. */
export function signInAdvice(server: Server, lacksSignIn: boolean): string | undefined {
  const scopes = server.status.signInRefusal?.scopes ?? [];
  if (scopes.length > 0) return `It wants the scope ${scopes.join(' ')}. ${howToSignIn(server.config)}`;
  return shownState(server, lacksSignIn) === 'needs_sign_in' ? howToSignIn(server.config) : undefined;
}

/** The status for a list, with what it alone would hide. */
export function statusLine(server: Server, lacksSignIn: boolean = false): string {
  const status = statusOf(server, lacksSignIn);
  const advice = signInAdvice(server, lacksSignIn);
  const { withheld } = server.catalogKeeper;
  const notes = [];
  if (server.isScoped) notes.push('each credential has its own');
  if (shownState(server, lacksSignIn) === 'idle' && server.status.hasRun) notes.push('idle');
  if (server.status.listsAreFailing) notes.push('its lists may be out of date; see mcp info');
  if (withheld.length > 0) notes.push(`${withheld.length} withheld; see mcp diff`);
  const line = notes.length > 0 ? `${status} (${notes.join('; ')})` : status;
  return advice ? `${line}. ${advice}` : line;
}

/** Programs read this from the JSON of the mcp commands, where `disconnected` has the name `held`. */
export function stateName(server: Pick<Server, 'status'>, lacksSignIn: boolean = false): string {
  return server.status.state === 'disconnected' ? 'held' : shownState(server, lacksSignIn);
}

export function toolCount({ catalog, config }: Server): number | undefined {
  return catalog?.tools.filter(({ name }) => isOffered(name, config)).length;
}

/** A server's settings and state, without its secrets. */
export function serverDetails(server: Server, lacksSignIn: boolean = false): JsonObject {
  const { config, status } = server;
  const api = server.catalog?.api;
  return {
    id: config.id,
    name: config.name,
    description: config.description,
    [config.command === undefined ? 'url' : 'command']: shownTarget(config, config.url ?? api?.base),
    openapi: config.openapi?.startsWith('/') ? config.openapi : config.openapi && shownTarget(config, config.openapi),
    variables: Object.keys(config.env ?? {}),
    headers: Object.keys(config.headers ?? {}),
    oauth: config.oauth && Object.keys(config.oauth),
    reach: reachOf(config),
    pinned: config.pin,
    withheld: config.pin ? server.catalogKeeper.withheld : undefined,
    status: statusOf(server, lacksSignIn),
    state: stateName(server, lacksSignIn),
    sign_in: signInAdvice(server, lacksSignIn),
    scope: config.scope,
    instances: server.instances?.summaries,
    pid: status.pid,
    revision: status.revision,
    tools: toolCount(server),
    timeout_ms: config.timeout_ms ?? CALL_LIMIT_MS,
    max_retries: config.max_retries,
    restarts: status.restarts,
    last_error: status.log.lastError,
    problems: api?.problems.map((problem) => redact(problem, config)),
    stderr: status.log.tail,
  };
}

function labelOf(key: string): string {
  if (/^(id|url|pid)$/.test(key)) return key.toUpperCase();
  if (key === 'oauth') return 'OAuth';
  if (key === 'openapi') return 'OpenAPI';
  return key.charAt(0).toUpperCase() + key.slice(1).replace('_', ' ');
}

/** The facts as `Label: value` lines. */
export function describe(server: Server, lacksSignIn: boolean = false): string {
  const state = shownState(server, lacksSignIn);
  // A failure that another process met is not known to this one.
  const isUntried = state === 'idle' && server.catalog === undefined;
  const advice = isUntried
    ? `. Its tools are not known. To see whether it starts: pinion mcp ping ${server.config.id}`
    : '';
  const facts = Object.entries({
    ...serverDetails(server, lacksSignIn),
    state: STATES[state][1] + advice,
  });
  const lines = facts.flatMap(([key, value]) => {
    const label = labelOf(key);
    const parts = [value ?? []].flat();
    if (parts.length === 0) return [];
    const isLines = key === 'stderr' || key === 'problems';
    return isLines ? [`${label}:`, ...parts.map((line) => `  ${line}`)] : [`${label}: ${parts.join(', ')}`];
  });
  return lines.map((line) => line.replace(/\p{Cc}+/gu, ' ')).join('\n');
}

// The operations behind `pinion mcp ...` and the sbin__mcp_* tools.
import type { JsonObject } from '../../base/json.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { withTimeout } from '../../base/waiting.ts';
import { type ToolResult, textResult } from '../../core/result.ts';
import { lacksSignIn } from '../accounts/lacks.ts';
import { explain } from '../failure.ts';
import { type Gateway, PATIENCE_MS } from '../gateway.ts';
import {
  discardSetAside,
  makeWayFor,
  removeData,
  removeIfMoved,
  removeLeftovers,
  revokeSignIns,
} from '../leftovers/leftovers.ts';
import { LOOP, Loop } from '../loops.ts';
import type { Server } from '../server.ts';
import { dataNameOf, formatFor, type ServerConfig } from '../settings/format.ts';
import { lostProtections } from '../settings/protections.ts';
import { addedAt, validateServer } from '../settings/validate.ts';
import { acceptDifference, showDifference } from './pin-review.ts';
import { describe, serverDetails, signInAdvice, stateName, statusLine, statusOf, toolCount } from './status.ts';

export type Operation = keyof typeof OPERATIONS;
type Operate = (gateway: Gateway, args: JsonObject) => Promise<ToolResult>;

export function findServer(gateway: Gateway, { server_id }: JsonObject): Server {
  const { servers } = gateway;
  const id = String(server_id);
  const server = servers.find(({ config }) => config.id === id);
  if (server) return server;
  const ids = servers.map(({ config }) => config.id);
  const hint = didYouMean(id, ids);
  throw new UserError(gateway.store.damaged.get(id) ?? `MCP server '${id.slice(0, 100)}' not found.${hint}`);
}

/** The error, followed by the last lines of the server's stderr. */
function failureText(server: Server, error: Error): string {
  return [explain(server.config, error), ...server.status.log.tail.slice(-5)].join('\n');
}

function findEnabled(gateway: Gateway, args: JsonObject): Server {
  const server = findServer(gateway, args);
  if (server.config.disabled) throw new UserError(gateway.whyDisabled(server.config.id));
  return server;
}

export function refuseIfDeclared(gateway: Gateway, id: string): void {
  const source = gateway.sourceOf(id);
  if (source === undefined) return;
  throw new UserError(`MCP server '${id}' is set in ${source}. Change it there, and reload or restart Pinion.`);
}

async function settingsFrom(given: JsonObject): Promise<ServerConfig> {
  const settings = { references: 'values', cwd: given.command === undefined ? undefined : process.cwd(), ...given };
  if (given.openapi === undefined) return validateServer(settings);
  return (await import('../openapi/adding.ts')).apiSettingsFrom(settings);
}

export async function add(gateway: Gateway, given: JsonObject, verb: string = 'added'): Promise<ToolResult> {
  refuseIfDeclared(gateway, String(given.id));
  const config = await settingsFrom(given);
  gateway.refresh();
  const damaged = gateway.store.damaged.get(config.id);
  if (damaged) throw new UserError(damaged);
  const old = gateway.store.records.get(config.id);
  const notices = await makeWayFor(gateway, config);
  await removeIfMoved(gateway, config, old);
  await gateway.store.replace(config.id, { ...config, added_at: addedAt(config, old) });
  const outcome = await startAdded(gateway, config, old, verb);
  if (config.openapi) notices.push(...(await import('../openapi/adding.ts')).noticesOf(gateway.find(config.id)));
  const lost = lostProtections(config, old);
  if (lost) notices.push(`It is ${lost}. To keep a setting, add the server again with it.`);
  return textResult([outcome, ...notices].join('\n'));
}

/** Says how the start went. A server that makes a loop gives way to the old one again. */
async function startAdded(
  gateway: Gateway,
  config: ServerConfig,
  old: ServerConfig | undefined,
  verb: string,
): Promise<string> {
  const server = findServer(gateway, { server_id: config.id });
  const added = `MCP server '${config.id}' ${verb}`;
  if (server.config.disabled) return `${added}, and is disabled`;
  if (!server.config.auto_start) return `${added}. It starts when it is called or connected.`;
  const outcome = server.backend.connect().then(
    () => `${added} with ${toolCount(server)} tools`,
    (error: Error) =>
      error.cause instanceof Loop ? error.cause : `${added}, but it did not start: ${failureText(server, error)}`,
  );
  const ifSlow = `${added}. It is slow to start; its tools appear once it has started.`;
  // A start has its own limit. A command that ended first would cut it short, and leave npx's install broken.
  const waitsForAll = config.openapi !== undefined || !gateway.isSupervising;
  const result = await (waitsForAll ? outcome : withTimeout(outcome, PATIENCE_MS, ifSlow));
  if (!(result instanceof Loop)) return result;
  await (old ? gateway.store.replace(config.id, old) : gateway.store.remove(config.id));
  throw new UserError(`MCP server '${config.id}' was not ${verb}: ${LOOP}.`);
}

async function remove(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const id = String(args.server_id);
  const leftovers = await removeLeftovers(gateway, id);
  if (leftovers.length > 0) {
    await gateway.cache.remove(id);
    return textResult(`MCP server '${id}' was gone already. What it left was deleted: ${leftovers.join(', ')}`);
  }
  const server = findServer(gateway, args);
  const source = gateway.sourceOf(id);
  const stored = gateway.store.records.get(id);
  const dataName = stored && gateway.departures.nameOfStored(stored);
  if (source !== undefined && (await gateway.store.remove(id))) {
    if (dataName && dataName !== dataNameOf(server.config)) await removeData(gateway, dataName);
    return textResult(`The stored MCP server '${id}' was removed. The one in ${source} stays.`);
  }
  refuseIfDeclared(gateway, id);
  const stopped = server.backend.stop('disconnected');
  await gateway.store.remove(id);
  await Promise.all([stopped, gateway.cache.remove(id)]);
  const outcome = await revokeSignIns(gateway, id, server.config);
  await removeLeftovers(gateway, id, dataName);
  return textResult(`MCP server '${id}' removed${outcome ? `\n${outcome}` : ''}`);
}

async function discard(gateway: Gateway, { server_id: name }: JsonObject): Promise<ToolResult> {
  await discardSetAside(gateway, String(name));
  return textResult(`Deleted ${name}.`);
}

/** With a `callerId`, a server with `scope: credential` needs sign-in if that caller has not signed in. */
export async function listServers(
  gateway: Gateway,
  servers: Server[],
  { detailed, callerId }: { detailed: boolean; callerId?: string },
): Promise<ToolResult> {
  const lacks = await Promise.all(servers.map((server) => lacksSignIn(gateway, server, callerId)));
  const lines = servers.map((server, index) =>
    detailed
      ? `\n${describe(server, lacks[index])}`
      : `${server.config.id} - Status: ${statusLine(server, lacks[index])}`,
  );
  const text =
    lines.length > 0 ? ['Registered MCP servers:', ...lines].join('\n') : 'No external MCP servers are registered.';
  const summary = (server: Server, isLacking: boolean): JsonObject => ({
    id: server.config.id,
    name: server.config.name,
    status: statusOf(server, isLacking),
    state: stateName(server, isLacking),
    sign_in: signInAdvice(server, isLacking),
    tools: toolCount(server),
    restarts: server.status.restarts,
  });
  const entries = servers.map((server, index) => (detailed ? serverDetails : summary)(server, lacks[index] === true));
  return { ...textResult(text), structuredContent: { servers: entries } };
}

async function info(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const server = findServer(gateway, args);
  const declared_in = gateway.sourceOf(server.config.id);
  const isLacking = await lacksSignIn(gateway, server);
  const facts = describe(server, isLacking);
  const text = declared_in ? `${facts}\nDeclared in: ${declared_in}` : facts;
  return { ...textResult(text), structuredContent: { ...serverDetails(server, isLacking), declared_in } };
}

/** An operation that runs `work` on a server, and words its outcome as a sentence about that server. */
function reporting(find: typeof findServer, work: (server: Server) => Promise<string>): Operate {
  return async (gateway, args) => {
    const server = find(gateway, args);
    const subject = `MCP server '${server.config.id}'`;
    try {
      return textResult(`${subject} ${await work(server)}`);
    } catch (error) {
      throw new UserError(`${subject} failed: ${failureText(server, error as Error)}`, { cause: error });
    }
  };
}

async function restart(server: Server): Promise<string> {
  await server.backend.stop('idle', 'it was restarted');
  // The server's settings may have been replaced while it stopped.
  await server.latest.backend.connect();
  return `restarted, with ${toolCount(server.latest)} tools`;
}

/** Follows `mcp login` and `mcp logout`. */
async function recheck(server: Server): Promise<string> {
  return (await server.recheckSignIn()) ? `has ${toolCount(server)} tools` : 'stays off';
}

async function setDisabled(gateway: Gateway, args: JsonObject, isDisabled: boolean): Promise<ToolResult> {
  const { id } = findServer(gateway, args).config;
  refuseIfDeclared(gateway, id);
  const changed = { ...gateway.store.records.get(id), disabled: isDisabled || undefined };
  await gateway.store.replace(id, { ...changed, format: formatFor(changed) });
  return textResult(`MCP server '${id}' ${isDisabled ? 'disabled' : 'enabled'}`);
}

export const OPERATIONS = {
  add,
  remove,
  discard,
  list: (gateway, { detailed }) => listServers(gateway, gateway.servers, { detailed: detailed === true }),
  info,
  connect: reporting(findEnabled, (server) =>
    server.backend.connect().then(() => `connected, with ${toolCount(server)} tools`),
  ),
  disconnect: reporting(findEnabled, ({ backend }) => backend.stop('disconnected').then(() => 'disconnected')),
  restart: reporting(findEnabled, restart),
  recheck: reporting(findServer, recheck),
  disable: (gateway, args) => setDisabled(gateway, args, true),
  enable: (gateway, args) => setDisabled(gateway, args, false),
  ping: reporting(findEnabled, ({ backend }) => backend.ping().then((ms) => `is responsive (${ms.toFixed(1)} ms)`)),
  diff: (gateway, args) => showDifference(findEnabled(gateway, args)),
  accept: (gateway, args) => acceptDifference(findEnabled(gateway, args), args.digest),
} satisfies Record<string, Operate>;

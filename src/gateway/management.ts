// The operations behind `pinion mcp ...` and the sbin__mcp_* tools.
import type { JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import { UserError } from '../base/user-error.ts';
import { withTimeout } from '../base/waiting.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import type { Child } from './child.ts';
import { FORMAT, readServer, SERVER_FIELDS, type ServerConfig } from './format.ts';
import { type Gateway, PATIENCE_MS } from './gateway.ts';
import { describe, serverDetails, stateName, statusLine, statusOf, toolCount } from './status.ts';

export type Operation = keyof typeof OPERATIONS;

function findChild(gateway: Gateway, { server_id }: JsonObject): Child {
  const { children } = gateway;
  const id = String(server_id);
  const child = children.find(({ config }) => config.id === id);
  if (child) return child;
  const ids = children.map(({ config }) => config.id);
  const hint = didYouMean(id, ids);
  throw new UserError(gateway.store.damaged.get(id) ?? `MCP server '${id.slice(0, 100)}' not found.${hint}`);
}

/** The error, followed by the last lines of the server's stderr. */
function failureText(child: Child, error: Error): string {
  return [child.stderrLog.explain(error), ...child.stderrLog.tail.slice(-5)].join('\n');
}

/** Checks a new server's settings. Unknown keys are dropped. */
export function validateServer(given: JsonObject): ServerConfig {
  const known = Object.entries(given).filter(
    ([key, value]) => value !== undefined && (Object.hasOwn(SERVER_FIELDS, key) || key === 'references'),
  );
  try {
    return readServer({ format: FORMAT, ...Object.fromEntries(known) }, String(given.id));
  } catch (error) {
    throw new UserError(
      (error as Error).message.replace(/must match pattern .*/, 'may hold only letters, digits, - and single _'),
    );
  }
}

async function add(gateway: Gateway, given: JsonObject): Promise<ToolResult> {
  const config = validateServer({
    references: 'values',
    cwd: given.command === undefined ? undefined : process.cwd(),
    ...given,
  });
  gateway.refresh();
  const damaged = gateway.store.damaged.get(config.id);
  if (damaged) throw new UserError(damaged);
  // A server that is replaced keeps its names. With another prefix it is a newcomer to the names that it asks for.
  const old = gateway.store.records.get(config.id);
  const added_at = old && old.prefix === config.prefix ? old.added_at : new Date().toISOString();
  await gateway.store.replace(config.id, { ...config, added_at });
  const child = findChild(gateway, { server_id: config.id });
  const added = `MCP server '${config.id}' added`;
  if (!child.config.auto_start) return textResult(`${added}. It starts when it is called or connected.`);
  const outcome = child.connect().then(
    () => `${added} with ${toolCount(child)} tools`,
    (error: Error) => `${added}, but it did not start: ${failureText(child, error)}`,
  );
  const ifSlow = `${added}. It is slow to start; its tools appear when it has.`;
  return textResult(await withTimeout(outcome, PATIENCE_MS, ifSlow));
}

async function remove(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const child = findChild(gateway, args);
  const stopped = child.stop('disconnected');
  await gateway.store.remove(child.config.id);
  await Promise.all([stopped, gateway.cache.remove(child.config.id)]);
  return textResult(`MCP server '${child.config.id}' removed`);
}

export function listServers(children: Child[], detailed: boolean): ToolResult {
  const lines = children.map((child) =>
    detailed ? `\n${describe(child)}` : `${child.config.id} - Status: ${statusLine(child)}`,
  );
  const text =
    lines.length > 0 ? ['Registered MCP servers:', ...lines].join('\n') : 'No external MCP servers are registered.';
  const summary = (child: Child): JsonObject => ({
    id: child.config.id,
    name: child.config.name,
    status: statusOf(child),
    state: stateName(child),
    tools: toolCount(child),
    restarts: child.restarts,
  });
  return { ...textResult(text), structuredContent: { servers: children.map(detailed ? serverDetails : summary) } };
}

function list(gateway: Gateway, { detailed }: JsonObject): ToolResult {
  return listServers(gateway.children, detailed === true);
}

function info(gateway: Gateway, args: JsonObject): ToolResult {
  const child = findChild(gateway, args);
  return { ...textResult(describe(child)), structuredContent: serverDetails(child) };
}

/** Runs `work`, and words its outcome as a sentence about the server. */
async function report(child: Child, work: () => Promise<string>): Promise<ToolResult> {
  const server = `MCP server '${child.config.id}'`;
  try {
    return textResult(`${server} ${await work()}`);
  } catch (error) {
    throw new UserError(`${server} failed: ${failureText(child, error as Error)}`);
  }
}

function connect(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const child = findChild(gateway, args);
  return report(child, () => child.connect().then(() => `connected, with ${toolCount(child)} tools`));
}

function disconnect(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const child = findChild(gateway, args);
  return report(child, () => child.stop('disconnected').then(() => 'disconnected'));
}

function ping(gateway: Gateway, args: JsonObject): Promise<ToolResult> {
  const child = findChild(gateway, args);
  return report(child, async () => {
    const upstream = await child.use();
    const elapsedMs = await child.ping(upstream);
    return `is responsive (${elapsedMs.toFixed(1)} ms)`;
  });
}

export const OPERATIONS = { add, remove, list, info, connect, disconnect, ping };

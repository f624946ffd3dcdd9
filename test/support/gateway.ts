import { join } from 'node:path';
import { ROOT, runPinion, scratch, writeTree } from './processes.ts';
import { ADMIN, ownServer } from './tcl.ts';

export const official = (name) => join(ROOT, `node_modules/@modelcontextprotocol/${name}/dist/index.js`);
export const childFile = (name) => join(ROOT, `test/gateway/children/${name}.mjs`);

export const node = (...args) => ({ command: process.execPath, args });
export const unruly = (...habits) => node(childFile('unruly'), 'legacy', ...habits);

/** A data folder with these servers, by id. */
export function folderWith(servers) {
  const files = Object.entries(servers).map(([id, server]) => [
    `servers/${id}.json`,
    { format: 1, id, name: id, ...server },
  ]);
  return writeTree(Object.fromEntries(files), scratch());
}

/** A running gateway, which has had time to learn its catalogs unless `cold`. */
export async function gateway(t, servers, { env = {}, cold = false, folder = folderWith(servers) } = {}) {
  const server = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`], env });
  if (!cold)
    await Promise.all(Object.keys(servers).map((server_id) => server.call('sbin__mcp_connect', { server_id })));
  return Object.assign(server, {
    folder,
    cli: (...args) => runPinion([`--data-dir=${folder}`, 'mcp', ...args]),
    info: async (server_id) => (await server.call('sbin__mcp_info', { server_id })).text,
  });
}

/** A server that only lists these tools. */
export const listing = (tools) => node(childFile('listed'), join(writeTree({ 'tools.json': tools }), 'tools.json'));

import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { post } from '../../support/http.ts';
import { toolCall } from '../../support/messages.ts';
import { scratch, writeTree } from '../../support/processes.ts';
import { listen } from '../../support/remote.ts';
import { ADMIN, ownServer } from '../../support/tcl.ts';

export const STRING = { type: 'string' };
export const parameter = (name, place = 'query', schema = STRING, more = {}) => ({ name, in: place, schema, ...more });
export const describing = (paths, more = {}) => ({
  openapi: '3.0.3',
  info: { title: 'A', version: '1' },
  paths,
  ...more,
});
export const fileWith = (description) => join(writeTree({ 'api.json': description }), 'api.json');

export const json = (response, value, status = 200, headers = {}) =>
  response.writeHead(status, { 'Content-Type': 'application/json', ...headers }).end(JSON.stringify(value));

/** An API that remembers each request. It answers `{}` unless `answer` returns something truthy. */
export async function mockApi(t, answer = () => false) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await buffer(request) });
    if (!(await answer(seen.at(-1), response))) json(response, {});
  });
  return { seen, url: `http://${await listen(t, server)}` };
}

/** A Pinion that APIs can be added to. `result` gives a call's whole result, in the newest legacy revision. */
export async function pinionFor(t, { env = {}, args = [], folder = scratch() } = {}) {
  const server = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`, ...args], env });
  return Object.assign(server, {
    folder,
    addApi: async (settings, id = 'a') => (await server.call('sbin__mcp_add', { id, name: id, ...settings })).text,
    result: async (name, args = {}) =>
      (await post(server.url, toolCall(name, args), { 'MCP-Protocol-Version': '2025-11-25' })).json.result,
    tools: async (prefix = 'mcp__a__') => {
      const tools = [];
      let cursor;
      do {
        const { result } = (await post(server.url, { jsonrpc: '2.0', id: 1, method: 'tools/list', params: { cursor } }))
          .json;
        tools.push(...result.tools);
        cursor = result.nextCursor;
      } while (cursor);
      return tools.filter(({ name }) => name.startsWith(prefix));
    },
  });
}

/** The API `a`, at a mock. `sent` makes a call, and gives the request that it led to, or else the call's text. */
export async function withApi(t, description, { answer = undefined, settings = {}, ...options } = {}) {
  const [api, pinion] = await Promise.all([mockApi(t, answer), pinionFor(t, options)]);
  const file = fileWith(description);
  const added = await pinion.addApi({ openapi: file, ...settings, url: api.url + (settings.url ?? '') });
  const sent = async (name, args) => {
    const before = api.seen.length;
    const { text } = await pinion.call(`mcp__a__${name}`, args);
    return api.seen[before] ?? text;
  };
  return { api, pinion, added, file, sent };
}

import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { json } from 'node:stream/consumers';

export async function listen(t, server, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `${host}:${server.address().port}`;
}

export const answerTo = ({ id }, text) =>
  JSON.stringify({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text }] } });

/**
 * A handshake-era server with sessions, whose one tool is `echo`. `intercept` sees each request first, and returns
 * something truthy if it has taken it.
 */
export async function mockRemote(t, intercept = () => false, { host, tls } = {}) {
  const remote = { seen: [], session: undefined, sessions: 0 };
  const handle = async (request, response) => {
    const message = request.method === 'POST' ? await json(request) : {};
    const { headers, url } = request;
    const seen = {
      method: message.method ?? request.method,
      text: message.params?.arguments?.text,
      message,
      headers,
      url,
    };
    remote.seen.push(seen);
    if (intercept(seen, response)) return;
    const reply = (body) => response.setHeader('Content-Type', 'application/json').end(body);
    const result = (result) => reply(JSON.stringify({ jsonrpc: '2.0', id: message.id, result }));
    if (request.method !== 'POST') return response.writeHead(405).end();
    if (seen.method === 'server/discover') return response.writeHead(400).end('No session');
    if (seen.method === 'initialize') {
      remote.session = `session-${++remote.sessions}`;
      response.setHeader('Mcp-Session-Id', remote.session);
      return result({ protocolVersion: '2025-11-25', capabilities: { tools: {} } });
    }
    if (headers['mcp-session-id'] !== remote.session) return response.writeHead(remote.ifUnknown ?? 404).end();
    if (message.id === undefined) return response.writeHead(202).end();
    if (seen.method === 'tools/call') return reply(answerTo(message, seen.text));
    return result(seen.method === 'tools/list' ? { tools: [{ name: 'echo' }] } : {});
  };
  const listener = tls ? createSecureServer(tls, handle) : createServer(handle);
  const address = await listen(t, listener, host);
  const count = (method) => remote.seen.filter((seen) => seen.method === method).length;
  return Object.assign(remote, { listener, address, url: `http${tls ? 's' : ''}://${address}/mcp`, count });
}

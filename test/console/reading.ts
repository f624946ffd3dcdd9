import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { bearer } from '../support/http.ts';
import { addressOf } from './page.ts';

/** Asks for what a tab would show, without the page. A refusal is `{ status, message }`. */
export async function read(server, action, parameters = {}, token = '') {
  const response = await fetch(`${addressOf(server)}console/${action}`, {
    method: 'POST',
    headers: token ? bearer(token) : {},
    body: new URLSearchParams(parameters),
  });
  const { result, error } = await response.json();
  return result ? (result.structuredContent ?? result) : { status: response.status, message: error.message };
}

/** A proxy that sends each request to the next server. */
export async function roundRobin(t, servers) {
  let turn = 0;
  const proxy = createServer((asked, answer) => {
    const { method, headers, url: path } = asked;
    const { port } = servers[turn++ % servers.length];
    const onward = request({ host: '127.0.0.1', port, path, method, headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
    );
    asked.pipe(onward).on('error', () => answer.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close().closeAllConnections());
  return proxy.address();
}

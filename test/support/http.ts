import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { headersFor } from './messages.ts';

export const BOTH = { Accept: 'application/json, text/event-stream' };
export const EVENTS = { Accept: 'text/event-stream' };

/** Sends exactly the given headers, which fetch would not, and resolves with the response's head. */
export async function open(url, { method = 'POST', headers = {}, body = undefined } = {}) {
  const present = Object.entries({
    ...(body && { 'Content-Type': 'application/json' }),
    ...headersFor(body),
    ...headers,
  });
  const sent = httpRequest(url, {
    method,
    headers: Object.fromEntries(present.filter(([, value]) => value !== undefined)),
    agent: false,
  });
  sent.end(typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body));
  const [response] = await once(sent, 'response');
  return response.setEncoding('utf8');
}

export async function send(url, options) {
  const response = await open(url, options);
  const body = await text(response);
  const json = response.headers['content-type'] === 'application/json' && body ? JSON.parse(body) : undefined;
  return { status: response.statusCode, headers: response.headers, body, json };
}

export const post = (url, body, headers = {}) => send(url, { body, headers });

export const bearer = (token) => ({ Authorization: `Bearer ${token}` });

export const metricsOf = async ({ url }, headers = {}) =>
  (await send(new URL('/metrics', url), { method: 'GET', headers })).body;

/** Collects a response's SSE events as they come. */
export function readEvents(response, onEvent = (_event) => {}) {
  const stream = { events: [], comments: 0, closed: false, close: () => response.destroy() };
  let pending = '';
  response.on('data', (part) => {
    pending += part;
    if (!part.includes('\n')) return;
    const blocks = pending.split('\n\n');
    pending = blocks.pop();
    for (const block of blocks) {
      const data = /^data: (.*)$/ms.exec(block)?.[1];
      if (data === undefined) stream.comments++;
      else {
        stream.events.push({ name: /^event: (.*)$/m.exec(block)?.[1], data });
        onEvent(stream.events.at(-1));
      }
    }
  });
  response.on('error', () => {});
  response.on('close', () => {
    stream.closed = true;
  });
  return stream;
}

/** A bare socket, for what no HTTP client would do. */
export async function rawSocket(port) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  await once(socket, 'connect');
  const raw = { socket, received: '' };
  socket.setEncoding('utf8').on('error', () => {});
  socket.on('data', (part) => {
    raw.received += part;
  });
  return raw;
}

export function head(headers) {
  const lines = Object.entries({ Host: 'localhost', 'Content-Type': 'application/json', ...headers });
  return `POST /mcp HTTP/1.1\r\n${lines.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`;
}

export function wholeRequest(message, headers = {}) {
  const body = JSON.stringify(message);
  return head({ 'Content-Length': Buffer.byteLength(body), ...headersFor(message), ...headers }) + body;
}

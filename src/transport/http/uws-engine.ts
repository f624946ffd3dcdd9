import type { AddressInfo } from 'node:net';
import { throttleWhileOutOfDescriptors } from './accept-throttle.ts';
import type { Engine, HttpCall, Listening, Transfers } from './engine.ts';
import { faultJson, LENGTH, type ReadHeaders, readHeaders } from './request-head.ts';
import type { UwsBinding, UwsRequest, UwsResponse } from './uws-binding.ts';
import { UwsCall } from './uws-call.ts';

/** LIBUS_LISTEN_EXCLUSIVE_PORT, without which a second server would share the port in silence. */
const EXCLUSIVE_PORT = 1;

/** Tries the address with `node:net`, and gives the port that it got. Rejects with the system's error. */
function probe(host: string, port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = process.getBuiltinModule('node:net').createServer().on('error', reject);
    server.listen(port, host, () => {
      const address = server.address() as AddressInfo;
      server.close(() => resolve(address.port));
    });
  });
}

/** What uWebSockets.js holds back until a handler returns. A longer write goes out at once. */
const CORK_BYTES = 16 * 1024;

/** After `end`, uWebSockets.js would run what was pipelined, and `close` discards what it holds back. Hence the padding. */
function refuseAndClose(response: UwsResponse, fault: string): void {
  const body = faultJson(fault).padEnd(CORK_BYTES);
  const headers = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
  response.writeStatus(`400 Bad Request\r\n${headers}\r\n\r\n${body}`);
  response.close();
}

/** The time does not depend on where the texts differ, since the known one may be another caller's. */
function isSameToken(text: string, known: string): boolean {
  let difference = text.length ^ known.length;
  for (let at = 0; at < text.length; at++) difference |= text.charCodeAt(at) ^ known.charCodeAt(at);
  return difference === 0;
}

/** Hot path: most requests repeat the headers of the one before, but for Content-Length, and share their reading. */
function headerReader(): (request: UwsRequest) => ReadHeaders {
  let known: string[] = [];
  let last = readHeaders(known);
  return (request: UwsRequest): ReadHeaders => {
    const fields: string[] = [];
    let isRepeat = last.fault === undefined;
    // By name, uWebSockets.js shows only the first of a repeated header, and an empty one as absent.
    request.forEach((name, value) => {
      const at = fields.push(name, value) - 2;
      isRepeat &&= name === known[at];
      if (name === 'content-length' && LENGTH.test(value)) last.bodyLength = Number(value);
      else
        isRepeat &&= name === 'authorization' ? isSameToken(value, known[at + 1] as string) : value === known[at + 1];
    });
    if (!isRepeat || fields.length !== known.length) [known, last] = [fields, readHeaders(fields)];
    return last;
  };
}

const dropCall = (call: HttpCall): void => call.drop();

/** POSTs to the `hotPaths` get routes of their own, which saves asking for their method, path and query. */
export function uwsEngine(uws: UwsBinding, hotPaths: readonly string[]): Engine {
  return {
    name: 'uWebSockets.js',
    async listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening> {
      const app = uws.App();
      // uWebSockets.js keeps its routes for good, and with them the whole server unless they let go of it.
      const forgetServer = (): void => {
        handler = dropCall;
      };
      const transfers: Transfers = { count: 0 };
      const headersOf = headerReader();
      const serve = (response: UwsResponse, request: UwsRequest, method: string, path: string, query = ''): void => {
        const { headers, bodyLength, fault } = headersOf(request);
        if (fault) refuseAndClose(response, fault);
        else handler(new UwsCall(response, { method, path, query, headers, bodyLength }, transfers));
      };
      for (const path of hotPaths) app.post(path, (response, request) => serve(response, request, 'POST', path));
      app.any('/*', (response, request) =>
        serve(response, request, request.getCaseSensitiveMethod(), request.getUrl(), request.getQuery()),
      );
      const bind = (to: number): Promise<object | false> =>
        new Promise((resolve) => app.listen(host, to, EXCLUSIVE_PORT, resolve));
      try {
        // Given port 0, uWebSockets.js leaves out SO_REUSEADDR, and a restart could not have that port for a minute.
        // Another program may take the probed port first, and then any port will do.
        const socket = (port === 0 && (await bind(await probe(host, 0)))) || (await bind(port));
        if (!socket) {
          // uWebSockets.js does not say why it could not listen.
          await probe(host, port);
          throw new Error('the address was briefly unavailable');
        }
        const stopThrottle = throttleWhileOutOfDescriptors();
        return {
          transfers,
          port: uws.us_socket_local_port(socket),
          stopAccepting(): void {
            stopThrottle();
            uws.us_listen_socket_close(socket);
          },
          closeConnections(): void {
            app.close();
            forgetServer();
          },
        };
      } catch (error) {
        forgetServer();
        throw error;
      }
    },
  };
}

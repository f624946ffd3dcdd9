import { throttleWhileOutOfDescriptors } from './accept-throttle.ts';
import type { Engine, HttpCall, Listening, Transfers } from './engine.ts';
import type { UwsBinding } from './uws-binding.ts';
import { UwsCall } from './uws-call.ts';

/** LIBUS_LISTEN_EXCLUSIVE_PORT. Without it, a second server would share the port in silence. */
const EXCLUSIVE_PORT = 1;

/** uWebSockets.js does not say why it could not listen, so the same address is tried again with `node:net`. */
function whyNotListening(host: string, port: number): Promise<Error> {
  return new Promise((resolve) => {
    const probe = process.getBuiltinModule('node:net').createServer().on('error', resolve);
    probe.listen(port, host, () => probe.close(() => resolve(new Error('the address was briefly unavailable'))));
  });
}

const dropCall = (call: HttpCall): void => call.drop();

/** POSTs to the `hotPaths` get routes of their own, which saves asking for their method and path. */
export function uwsEngine(uws: UwsBinding, hotPaths: readonly string[]): Engine {
  return {
    name: 'uWebSockets.js',
    listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening> {
      const app = uws.App();
      // uWebSockets.js keeps its routes for good, and with them the whole server unless they let go of it.
      const forgetServer = (): void => {
        handler = dropCall;
      };
      const transfers: Transfers = { count: 0 };
      for (const path of hotPaths)
        app.post(path, (response, request) => handler(new UwsCall(response, request, 'POST', path, transfers)));
      app.any('/*', (response, request) =>
        handler(new UwsCall(response, request, request.getCaseSensitiveMethod(), request.getUrl(), transfers)),
      );
      return new Promise((resolve, reject) => {
        app.listen(host, port, EXCLUSIVE_PORT, (socket) => {
          if (!socket) {
            forgetServer();
            void whyNotListening(host, port).then(reject);
            return;
          }
          const stopThrottle = throttleWhileOutOfDescriptors();
          resolve({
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
          });
        });
      });
    },
  };
}

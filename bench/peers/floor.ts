// The least that any server on uWebSockets.js can do: parse the JSON and print the reply.
import { loadUws } from '../../src/transport/http/uws-binding.ts';

const uws = loadUws();
if (!uws) throw new Error('The floor needs uWebSockets.js, and no build of it loads here.');

uws
  .App()
  .post('/mcp', (response) => {
    response.onAborted(() => {});
    response.onData((body) => {
      const { id, params } = JSON.parse(Buffer.from(body).toString());
      const text = JSON.stringify(params.arguments?.text ?? '');
      response.writeHeader('Content-Type', 'application/json');
      response.end(`{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":${text}}]}}`);
    });
  })
  .listen('127.0.0.1', 0, 1, (socket) =>
    console.error(`http://127.0.0.1:${uws.us_socket_local_port(socket as object)}`),
  );

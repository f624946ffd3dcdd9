// The floor, with the least that puts a REST API behind it: one request by undici, whose body is the result's text.
import { Pool } from 'undici';
import { loadUws } from '../../src/transport/http/uws-binding.ts';

const uws = loadUws();
if (!uws) throw new Error('The relay needs uWebSockets.js, and no build of it loads here.');
const pool = new Pool(process.argv[2] as string);

uws
  .App()
  .post('/mcp', (response) => {
    response.onAborted(() => {});
    response.onData(async (message) => {
      const { id, params } = JSON.parse(Buffer.from(message).toString());
      const { body } = await pool.request({
        method: 'GET',
        path: `/echo/${encodeURIComponent(params.arguments?.text)}`,
      });
      const text = JSON.stringify(await body.text());
      response.cork(() => {
        response.writeHeader('Content-Type', 'application/json');
        response.end(`{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":${text}}]}}`);
      });
    });
  })
  .listen('127.0.0.1', 0, 1, (socket) =>
    console.error(`http://127.0.0.1:${uws.us_socket_local_port(socket as object)}`),
  );

// The REST API behind the OpenAPI trials: GET /echo/TEXT gives {"text":"TEXT"}.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

const server = createServer(({ url = '' }, response) => {
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify({ text: url.split('/').at(-1) }));
});
server.keepAliveTimeout = 60_000;
server.listen(0, '127.0.0.1', () => console.error(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));

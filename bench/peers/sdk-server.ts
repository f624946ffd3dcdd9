// The official SDK 1.x: its low-level server with no validator, one session, JSON replies, and no framework.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema } from '@modelcontextprotocol/sdk/types.js';

/** Every tool call is answered with the text that `answer` makes of its arguments. */
export function serveWithSdk(answer: (args: Record<string, unknown> | undefined) => unknown): void {
  const server = new Server({ name: 'sdk', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
    content: [{ type: 'text', text: answer(params.arguments) }],
  }));

  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
  const http = createServer(async (request, response) =>
    transport.handleRequest(request, response, await json(request)),
  );

  void server.connect(transport).then(() => {
    http.listen(0, '127.0.0.1', () => console.error(`http://127.0.0.1:${(http.address() as AddressInfo).port}`));
  });
}

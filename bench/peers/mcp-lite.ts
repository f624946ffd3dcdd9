// mcp-lite with no sessions and no validator, directly on Hono's Node adapter.
import { serve } from '@hono/node-server';
import { McpServer, StreamableHttpTransport } from 'mcp-lite';

const server = new McpServer({ name: 'mcp-lite', version: '1' });
server.tool('echo', {
  inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
  handler: ({ text }: { text: string }) => ({ content: [{ type: 'text', text }] }),
});

const handler = new StreamableHttpTransport().bind(server);
serve({ fetch: (request) => handler(request), hostname: '127.0.0.1', port: 0 }, ({ port }) =>
  console.error(`http://127.0.0.1:${port}`),
);

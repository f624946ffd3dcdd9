// A server on the 2.x SDK: on stdio, or on the port that it is given.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

function build() {
  const server = new McpServer({ name: 'sdk', version: '1' });
  server.registerTool('echo', { inputSchema: z.object({ message: z.string() }) }, ({ message }) => ({
    content: [{ type: 'text', text: `Echo: ${message}` }],
  }));
  return server;
}

if (process.env.PORT) {
  const handle = toNodeHandler(createMcpHandler(build, { legacy: 'reject' }));
  createServer((request, response) => {
    if (request.headers.authorization === 'Bearer remote-secret') handle(request, response);
    else response.writeHead(401).end();
  }).listen(process.env.PORT, '127.0.0.1');
} else serveStdio(build, { legacy: 'reject' });

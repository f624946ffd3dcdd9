// The least stdio server with an echo tool, to stand behind a gateway.
import { createInterface } from 'node:readline';

const RESULTS: Record<
  string,
  (params: { protocolVersion: string; arguments: { text: string; times?: number } }) => object
> = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'child', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [{ name: 'echo', inputSchema: { type: 'object' } }] }),
  'tools/call': (params) => ({
    content: [{ type: 'text', text: params.arguments.text.repeat(params.arguments.times ?? 1) }],
  }),
};

createInterface({ input: process.stdin }).on('line', (line: string) => {
  const { id, method, params } = JSON.parse(line);
  const result = RESULTS[method]?.(params);
  const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
  if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
});

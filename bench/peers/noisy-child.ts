// A stdio server that sends as much as it is asked to: large results, stray lines, logs and changes to its list.
import { createInterface } from 'node:readline';

interface Params {
  protocolVersion: string;
  name: string;
  uri: string;
  arguments: { size: number };
}

let stormsUntil = 0;

const send = (message: object): void =>
  void process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const announceChange = (): void => send({ method: 'notifications/tools/list_changed' });

const TOOLS: Record<string, (size: number) => unknown> = {
  large: (size) => 'x'.repeat(size),
  lines: (size) => process.stdout.write('a plain line\n'.repeat(size)),
  errors: (size) => process.stderr.write('a plain line\n'.repeat(size)),
  logs: (size) => {
    for (let n = 0; n < size; n++) send({ method: 'notifications/message', params: { level: 'error', data: n } });
  },
  storm: () => {
    stormsUntil = Date.now() + 1000;
    announceChange();
  },
};

const RESULTS: Record<string, (params: Params) => object> = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true }, resources: {}, prompts: {} },
    serverInfo: { name: 'noisy', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => {
    if (Date.now() < stormsUntil) setImmediate(announceChange);
    return { tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: 'object' } })) };
  },
  'tools/call': (params) => ({
    content: [{ type: 'text', text: String(TOOLS[params.name]?.(params.arguments.size)) }],
  }),
  'resources/list': () => ({ resources: [{ uri: 'noisy:large', name: 'large' }] }),
  'resources/templates/list': () => ({ resourceTemplates: [] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, text: 'x'.repeat(4e6) }] }),
  'prompts/list': () => ({ prompts: [{ name: 'large' }] }),
  'prompts/get': () => ({ messages: [{ role: 'user', content: { type: 'text', text: 'x'.repeat(4e6) } }] }),
};

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** One request at a time, so that this process stays small however much is asked of it. */
async function serve(): Promise<void> {
  for await (const line of lines) {
    const { id, method, params } = JSON.parse(line);
    const result = RESULTS[method]?.(params);
    if (id !== undefined) send(result ? { id, result } : { id, error: { code: -32601, message: 'Method not found' } });
    if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once('drain', resolve));
  }
}

void serve();

// Remembers one note, and shows it in every way that a server can.
import { createInterface } from 'node:readline';

let note = 'blank';
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });

const TOOLS = {
  pid: () => text(process.pid),
  get: () => text(note),
  set(args) {
    note = args.note;
    process.stderr.write(`noted ${note}\n`);
    send({ method: 'notifications/message', params: { level: 'error', data: `noted ${note}` } });
    send({ method: 'notifications/resources/updated', params: { uri: 'note://now' } });
    send({ method: 'notifications/tools/list_changed' });
    return text(note);
  },
  link: () => ({ content: [{ type: 'resource', resource: { uri: `kept://${note}`, text: '' } }] }),
  crash: () => process.exit(1),
};

const METHODS = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    serverInfo: { name: 'stateful', version: '1' },
    capabilities: { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {}, logging: {} },
  }),
  'tools/list': () => ({
    tools: [...Object.keys(TOOLS), `about_${note}`, ...(process.env.EXTRA_FILE ? extraTools() : [])].map((name) => ({
      name,
      inputSchema: { type: 'object' },
    })),
  }),
  'tools/call': ({ name, arguments: args }) => TOOLS[name](args),
  'prompts/list': () => ({ prompts: [{ name: 'recall' }] }),
  'prompts/get': () => ({ messages: [{ role: 'user', content: { type: 'text', text: note } }] }),
  'resources/list': () => ({ resources: [{ uri: 'note://now' }, { uri: `note://${note}` }] }),
  'resources/templates/list': () => ({ resourceTemplates: [] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, text: note }] }),
  'completion/complete': () => ({ completion: { values: [note] } }),
};

function extraTools() {
  return process.getBuiltinModule('node:fs').readFileSync(process.env.EXTRA_FILE, 'utf8').split(',');
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) send({ id, result: METHODS[method]?.(params) ?? {} });
});

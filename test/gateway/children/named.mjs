// A child with tools, a resource and a prompt that all say whose they are. Its argument is its name.
import { appendFileSync } from 'node:fs';
import { announce, serve, text } from './wire.mjs';

const [name] = process.argv.slice(2);
const record = (event) => process.env.RECORD && appendFileSync(process.env.RECORD, `${name} ${event}\n`);
const properties = { a: { type: 'integer' }, region: { type: 'string', 'x-mcp-header': 'Region' } };
const uri = `${name}://note`;

const tool = (own) => (args) => {
  record(own);
  announce('notifications/resources/updated', { uri });
  return text(`${name} ${own} ${JSON.stringify(args.a)}`);
};

record('start');
serve(
  'legacy',
  { sum: tool('sum'), secret: tool('secret') },
  {
    'tools/list': () => ({
      tools: ['sum', 'secret'].map((own) => ({ name: own, inputSchema: { type: 'object', properties } })),
    }),
    'resources/list': () => ({ resources: [{ uri, name }] }),
    'resources/templates/list': () => ({ resourceTemplates: [{ uriTemplate: 'db://rows/{id}', name }] }),
    'resources/read': (params) => ({ contents: [{ uri: params.uri, text: `${name} note` }] }),
    'prompts/list': () => ({ prompts: [{ name: 'greet' }] }),
    'prompts/get': () => ({ messages: [{ role: 'user', content: { type: 'text', text: `${name} greeting` } }] }),
    'completion/complete': () => ({ completion: { values: [name] } }),
  },
);

#!/usr/bin/env node
// A child in one file, which tries what it is asked to. It lists the tools in the file that TOOLS names, if any.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const write = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const inHome = (path) => path.replace(/^~/, process.env.HOME);
const tools = {
  read: ({ path }) => readFileSync(inHome(path), 'utf8'),
  write: ({ path }) => writeFileSync(inHome(path), 'written'),
  move: ({ path }) => renameSync(path, `${path}-moved`),
  fetch: async ({ url }) => (await fetch(url)).text(),
  announce: () => write({ method: 'notifications/tools/list_changed' }),
};
const offer = () =>
  process.env.TOOLS
    ? JSON.parse(readFileSync(process.env.TOOLS, 'utf8'))
    : { tools: Object.keys(tools).map((name) => ({ name })) };

async function call({ name, arguments: args }) {
  try {
    return (await tools[name]?.(args)) ?? 'done';
  } catch (error) {
    return `failed: ${error.code ?? error.cause?.message}`;
  }
}

const methods = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: 'prober', version: '1' },
    instructions: offer().instructions,
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: offer().tools }),
  'tools/call': async (params) => ({ content: [{ type: 'text', text: await call(params) }] }),
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  if (methods[method]) write({ id, result: await methods[method](params) });
  else write({ id, error: { code: -32601, message: 'Method not found' } });
});

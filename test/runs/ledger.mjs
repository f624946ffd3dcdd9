// A server that notes every call in a file before it answers. A call with `until` is answered once that file exists.
// One with `failures` fails that often first.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const [ledger] = process.argv.slice(2);
const HINTS = { write: {}, erase: {}, put: { idempotentHint: true }, read: { readOnlyHint: true } };
const tools = Object.entries(HINTS).map(([name, annotations]) => ({
  name,
  annotations,
  inputSchema: { type: 'object' },
}));

async function call({ name, arguments: { id, until, size = 0, failures } }) {
  appendFileSync(ledger, `${name} ${id}\n`);
  if (failures && readFileSync(ledger, 'utf8').split(`${name} ${id}\n`).length - 1 <= failures)
    return { content: [{ type: 'text', text: 'Busy' }], isError: true };
  while (until && !existsSync(resolve(ledger, '..', until))) await sleep(5);
  return { content: [{ type: 'text', text: `${name} ${id}${'.'.repeat(size)}` }] };
}

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'ledger', version: '1' },
  }),
  'tools/list': () => ({ tools }),
  'tools/call': call,
};

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const reply = METHODS[method]
      ? { result: await METHODS[method](params) }
      : { error: { code: -32601, message: 'No' } };
    console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  })
  .on('close', () => process.exit());

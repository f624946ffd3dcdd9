// One static import is enough to put a feature on every start, where it costs time and megabytes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { PINION, runPinion, serve, writeTree } from '../support/processes.ts';

/** `child_process` is not among them, since the shutdown loads it. */
const COSTLY_MODULES = ['crypto', 'fs/promises', 'https', 'inspector', 'tls', 'worker_threads', 'zlib'];
/** Text that only these features' code holds. */
const MARKS = {
  'OAuth for callers': 'pinion_access_',
  OpenTelemetry: 'mcp.server.operation.duration',
  policy: 'of the policy.',
  approvals: 'This call was approved',
  scripts: 'A run cannot use a session',
  'sign-in': 'it is not a sign-in',
};

/** The build breaks long lines, also within a string. */
const has = (code, mark) => code.replaceAll('\\\n', '').includes(mark);

const SPY = `const { writeFileSync } = require('node:fs');
  const vm = require('node:vm');
  const before = new Set(process.moduleLoadList);
  let code = '';
  vm.Script = class extends vm.Script {
    constructor(source, options) {
      super(source, options);
      code += source;
    }
  };
  process.on('exit', () => {
    const modules = process.moduleLoadList.filter((name) => !before.has(name));
    writeFileSync(__dirname + '/loaded.json', JSON.stringify({ code, modules }));
  });`;

/** `use` gets the environment for a run of Pinion, and ends that run. */
async function costlyPartsOf(use) {
  const folder = writeTree({ 'spy.cjs': SPY });
  await use({ NODE_OPTIONS: `--require ${join(folder, 'spy.cjs')}` });
  const { code, modules } = JSON.parse(readFileSync(join(folder, 'loaded.json'), 'utf8'));
  assert.ok(has(code, 'tools/call'));
  return [
    ...COSTLY_MODULES.filter((name) => modules.includes(`NativeModule ${name}`)),
    ...Object.keys(MARKS).filter((feature) => has(code, MARKS[feature])),
  ];
}

test('each mark is in the built code', () => {
  const pack = readFileSync(join(PINION[0], '../main.pack'), 'utf8');
  for (const mark of Object.values(MARKS)) assert.ok(has(pack, mark), mark);
});

test('a plain start and an echo on stdio load no feature that is not used', async () => {
  const input = `${JSON.stringify(toolCall('echo', { text: 'hello' }))}\n`;
  const loaded = await costlyPartsOf((env) => assert.match(runPinion([], { env, input }).stdout, /hello/));
  assert.deepEqual(loaded, []);
});

test('nor do they over HTTP', async () => {
  const loaded = await costlyPartsOf(async (env) => {
    const server = await serve({ env });
    assert.match((await post(server.url, toolCall('echo', { text: 'hello' }))).body, /hello/);
    server.child.kill('SIGTERM');
    await server.exited;
  });
  assert.deepEqual(loaded, []);
});

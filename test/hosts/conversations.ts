// What reaches the model in each real host. `make test-hosts` runs this, with no network.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { test } from 'node:test';
import { node, official } from '../support/gateway.ts';
import { approvalsOn } from '../support/policy.ts';
import { cleanEnv, eventually, PINION, runPinion, scratch, serve, writeTree } from '../support/processes.ts';
import { scripted, tool } from '../support/relay.ts';
import { HOSTS, TOKEN } from './hosts.ts';
import { scriptedModel } from './model.ts';

assert.deepEqual(
  Object.keys(networkInterfaces()),
  ['lo'],
  'Run this with make test-hosts, which takes the network away.',
);

const TALKERS = ['one', 'two', 'three', 'four'];
const PNG = /iVBORw0KGgo/;

/** A data folder that knows every server but `late`, which has never run and starts only once the file `go` is there. */
function setUp() {
  const folder = scratch();
  const flags = [`--data-dir=${folder}/data`, `--config=${folder}/config.json`];
  const talker = (id) =>
    scripted({ tools: [tool('t')], instructions: `Advice of ${id}. ${'More words. '.repeat(120)}` });
  const mcpServers = {
    all: node(official('server-everything')),
    ...Object.fromEntries(TALKERS.map((id) => [id, talker(id)])),
  };
  writeTree({ 'config.json': { mcpServers } }, folder);
  assert.match(runPinion(['list', ...flags]).stdout, /mcp__four__t/);
  const late = scripted({ name: 'at last', tools: [tool('tardy')] });
  const waiting = `until [ -e ${folder}/go ]; do sleep 0.1; done; exec "$@"`;
  mcpServers.late = { command: 'sh', args: ['-c', waiting, 'sh', late.command, ...late.args] };
  const policy = [{ tool: 'mcp__all__get-sum', action: 'ask', elicit: true }];
  writeTree({ 'config.json': { mcpServers, policy } }, folder);
  return { flags, approvals: approvalsOn(`${folder}/data`), letLateStart: () => writeTree({ go: '' }, folder) };
}

async function converse(t, host, transport, { approvals, letLateStart }, model, firstRequest) {
  const plain = (name) => name.replaceAll('-', '_');
  const offered = (name) => model.tools().find((each) => plain(each) === plain(host.prefix + name));
  const find = async (name) => {
    if (host.defersTools && !offered(name)) await model.call('ToolSearch', { query: `select:${host.prefix}${name}` });
    return offered(name);
  };
  const call = async (name, args = {}) => {
    assert.ok(await find(name), `${name} is not among ${model.tools()}`);
    return model.call(offered(name), args);
  };
  const js = (script) => call('bin__js_execute', { script });

  await t.test('the first request has the built-in tools, and the advice of Pinion and of every server', () => {
    assert.ok(firstRequest.includes(`${host.prefix}bin__js_execute`));
    assert.match(firstRequest, /bin__search_tools finds any tool/);
    for (const id of TALKERS) assert.ok(firstRequest.includes(`Advice of ${id}.`), id);
  });
  await t.test('the tools of a server that starts late are found and called', async () => {
    letLateStart();
    await eventually(async () => /mcp__late__tardy/.test(await call('bin__search_tools', { query: 'tardy' })));
    assert.match(await js('return await tools.mcp__late__tardy()'), /at last/);
    if (host.listsOnce) return;
    // A host takes up a changed list between the model's turns.
    await eventually(async () => (await js('return 0')) && find('mcp__late__tardy'));
    assert.match(await call('mcp__late__tardy'), /at last/);
  });
  await t.test('a result that is JSON but no object is no error', async () => {
    for (const [script, text] of [
      ['return 617 * 2', /1234/],
      ['return [617 * 2, 5678]', /1234,.*5678/],
    ]) {
      const told = await js(script);
      assert.match(told, text);
      assert.doesNotMatch(told, /error|invalid/i);
    }
  });
  await t.test("a script calls a server's tool, and its failure says why", async () => {
    assert.match(await js("return await tools['mcp__all__echo']({message: 'there'})"), /Echo: there/);
    assert.match(await js("throw new Error('out of ' + 'paper')"), /out of paper/);
  });
  await t.test('an image is an image, also through a script', async () => {
    const direct = await call('mcp__all__get-tiny-image');
    for (const told of [direct, await js("return await tools['mcp__all__get-tiny-image']()")]) {
      assert.match(told, PNG);
      assert.doesNotMatch(told, /\\"data\\"/, 'The image is within a text.');
    }
  });
  await t.test('a run gives its id, and then its result', async () => {
    const started = await call('bin__js_execute', { script: 'return 617 * 3', background: true });
    assert.match(await call('bin__run_wait', { run: /run_\w{16,}/.exec(started)[0] }), /1851/);
  });
  await t.test('a call that the host will not ask about waits for the command line', async () => {
    const told = call('mcp__all__get-sum', { a: 600, b: 66 });
    await approvals.answer('approve');
    assert.match(await told, /666/);
  });
  if (!host.cutsSilentCallsOver?.includes(transport)) return;
  await t.test('a call that is silent for over a minute is not cut', async () => {
    assert.match(await call('mcp__all__trigger-long-running-operation', { duration: 66, steps: 1 }), /completed/);
  });
}

/** Rejects with the host's output if it fails. */
async function runHost(t, { command }, args, env) {
  const child = spawn(command, args, { env, cwd: scratch(), stdio: ['ignore', 'pipe', 'pipe'], signal: t.signal });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (part) => (output += part));
  const [code] = await once(child, 'exit');
  assert.equal(code, 0, output);
  return output;
}

for (const [name, host] of Object.entries(HOSTS)) {
  for (const transport of ['stdio', 'HTTP']) {
    test(`${name} over ${transport}`, { timeout: 300_000 }, async (t) => {
      const pinion = setUp();
      if (!host.startsWithoutSlowServers) pinion.letLateStart();
      let isFinished = false;
      const model = await scriptedModel(t, host.api, async (...heard) => {
        await converse(t, host, transport, pinion, ...heard);
        isFinished = true;
      });
      const env = cleanEnv(host.env(model));
      writeTree(host.files(model), env.HOME);
      const server = transport === 'HTTP' && (await serve({ args: pinion.flags, env: { PINION_TOKEN: TOKEN } }));
      if (server) t.after(server.stop);
      await runHost(
        t,
        host,
        host[transport](server ? server.url : [process.execPath, ...PINION, ...pinion.flags]),
        env,
      );
      const output = await runHost(t, host, host.run, env);
      assert.ok(isFinished, output);
    });
  }
}

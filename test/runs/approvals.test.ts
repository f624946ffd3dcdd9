import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { bearer, post } from '../support/http.ts';
import { eventually, scratch } from '../support/processes.ts';
import { runsBy, site } from './site.ts';

const ASK = { tool: 'mcp__s__erase', action: 'ask' };
const SCRIPT = `
  await tools.mcp__s__write({id: 1});
  return await tools.mcp__s__erase({id: 2, nonce: Math.random()}).catch((error) => error.message);`;

describe('approvals in runs', { concurrency: 3 }, () => {
  test('an approval keeps its id and its arguments across restarts, and is answered while its run sleeps', async (t) => {
    const here = site(t, { policy: [ASK] });
    let server = await here.serve();
    const run = await server.js(SCRIPT);
    const shown = await here.approvals.waiting();
    assert.equal(shown[0].script, SCRIPT);
    assert.equal(shown[0].expires_at, here.record(run).expires_at);
    for (const signal of ['SIGKILL', 'SIGTERM']) {
      server.child.kill(signal);
      await server.exited;
      server = await here.serve();
      assert.match((await server.look(run, 300)).reason, new RegExp(`must approve ${shown[0].id}`));
      assert.deepEqual(await here.approvals.list(), shown);
    }
    await here.asleep(run);
    assert.equal((await here.approvals.cli('approve', shown[0].id)).status, 0);
    assert.equal((await here.approvals.cli('deny', shown[0].id)).status, 1);
    assert.deepEqual(await server.end(run), { run, status: 'done', text: 'erase 2' });
    assert.deepEqual(here.calls(), ['write 1', 'erase 2']);
    await eventually(() => readdirSync(join(here.folder, 'run-approvals')).every((name) => !name.endsWith('.json')));
  });

  test('an approval is answered while no server is up, or in the console', async (t) => {
    const here = site(t, { policy: [ASK] });
    const first = await here.serve();
    const denied = await first.js(SCRIPT);
    await here.asleep(denied);
    await first.stop();
    await here.approvals.answer('deny');
    const second = await here.serve(['--privileged'], { env: { PINION_TOKEN: 'owner' } });
    assert.match((await second.end(denied)).text, /denied by the person/);

    const approved = await second.js(SCRIPT);
    await here.asleep(approved);
    const [{ id }] = await here.approvals.waiting();
    const reply = await post(`http://127.0.0.1:${second.port}/console/approve?id=${id}`, '', bearer('owner'));
    assert.equal(reply.status, 200, reply.body);
    assert.equal((await second.end(approved)).text, 'erase 2');
    assert.deepEqual(here.calls(), ['write 1', 'write 1', 'erase 2']);
  });

  test("a rule's own time limit holds, and a cancelled run withdraws its question", async (t) => {
    const here = site(t, { policy: [{ ...ASK, when: { id: 3 }, timeout_s: 1 }, ASK] });
    const server = await here.serve();
    assert.match((await server.end(await server.js('await tools.mcp__s__erase({id: 3})'))).text, /nobody answered/);
    const run = await server.js(SCRIPT);
    await here.approvals.waiting();
    assert.doesNotMatch(await server.text('bin__run_cancel', { run }), /doubt/);
    await here.approvals.waiting(0);
    assert.deepEqual(here.calls(), ['write 1']);
  });

  test('the policy counts as it is now, and what runs is what was shown', async (t) => {
    const policy = [ASK, { tool: 'write_file', action: 'ask' }];
    const here = site(t, { policy });
    const root = scratch();
    mkdirSync(join(root, 'a'));
    const shell = ['--shell', '--sandbox=off', `--filesystem-root=${root}`, '--anonymous=basic,gateway,shell'];
    const first = await here.serve(shell);
    const runs = [await first.js(SCRIPT), await first.js('await tools.write_file({path: "a/f", content: "x"})')];
    const views = await here.approvals.waiting(2);
    await first.stop();
    for (const { id } of views) await here.approvals.cli('approve', id);
    renameSync(join(root, 'a'), join(root, 'b'));
    symlinkSync('b', join(root, 'a'));
    here.configure({ policy: [{ ...ASK, action: 'deny' }, ...policy] });
    const second = await here.serve(shell);
    assert.match((await second.end(runs[0])).text, /denied by rule 1/);
    assert.match((await second.end(runs[1])).text, /approved, but its path or its tool changed/);
    assert.deepEqual([here.calls(), existsSync(join(root, 'b/f'))], [['write 1'], false]);
  });

  test('an approved call does not go to a server whose settings have changed, and they are not stored', async (t) => {
    const here = site(t, { policy: [ASK] });
    const { s } = JSON.parse(readFileSync(join(here.home, 'config.json'), 'utf8')).mcpServers;
    here.configure({ policy: [ASK], mcpServers: { s: { ...s, env: { STAGE: `\${STAGE}` } } } });
    const first = await here.serve([], { env: { STAGE: 'staging' } });
    const run = await first.js(SCRIPT);
    const [{ id }] = await here.approvals.waiting();
    await first.stop();
    assert.doesNotMatch(readFileSync(join(here.folder, 'run-approvals', `${id}.json`), 'utf8'), /staging/);
    await here.approvals.cli('approve', id);
    const second = await here.serve([], { env: { STAGE: 'production' } });
    assert.match((await second.end(run)).text, /approved, but.*its server's settings/);
    assert.deepEqual(here.calls(), ['write 1']);
  });

  test('a question stands, and so does its answer, when its rule is taken away', async (t) => {
    const here = site(t, { policy: [ASK] });
    const first = await here.serve();
    const denied = await first.js(SCRIPT);
    const [{ id }] = await here.approvals.waiting();
    const open = await first.js(SCRIPT);
    await here.approvals.waiting(2);
    await first.stop();
    await here.approvals.cli('deny', id);
    here.configure({});
    const second = await here.serve();
    assert.match((await second.end(denied)).text, /denied by the person/);
    await here.asleep(open);
    assert.deepEqual(here.calls(), ['write 1', 'write 1']);
    await here.approvals.answer('approve');
    assert.equal((await second.end(open)).text, 'erase 2');
  });

  test('a script that was approved as a whole is not asked about again, in any life', async (t) => {
    const here = site(t, { policy: [{ tool: 'bin__js_execute', action: 'ask' }] });
    const first = await here.serve();
    const [run] = await Promise.all([
      first.js(`return await tools.mcp__s__read({id: 1, until: ${here.gate}})`),
      here.approvals.answer('approve'),
    ]);
    await here.called('read 1');
    await first.stop();
    here.openGate();
    assert.equal((await (await here.serve()).end(run)).text, 'read 1');
  });

  test('with elicit, the host that waits for a run is asked', async (t) => {
    const here = site(t, { policy: [{ ...ASK, elicit: true }] });
    const server = await here.serve();
    const client = new Client({ name: 'host', version: '1' }, { capabilities: { elicitation: {} } });
    const answers = [{ action: 'cancel' }, { action: 'accept', content: { approve: true } }];
    client.setRequestHandler(ElicitRequestSchema, () => answers.shift());
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url)));
    t.after(() => client.close());
    const host = runsBy((name, args) => client.callTool({ name, arguments: args }));
    const run = await host.js(SCRIPT);
    await here.asleep(run);
    assert.equal((await host.look(run, 1500)).status, 'waiting');
    assert.equal((await host.end(run)).text, 'erase 2');
    assert.deepEqual(answers, []);
  });
});

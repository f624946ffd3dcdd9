// What passes between a server and a caller besides results: instructions, _meta, links to open, tasks and roots.
import assert from 'node:assert/strict';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { HttpCaller } from '../support/callers.ts';
import { node, official } from '../support/gateway.ts';
import { IO, modern, notification, toolCall } from '../support/messages.ts';
import { eventually, scratch } from '../support/processes.ts';
import { ERAS, overStdio, pinionWith, relaying, scripted, tool } from '../support/relay.ts';

const tools = [tool('t')];
const LINK = { mode: 'url', message: 'Sign in', url: 'https://example.test/in' };
const SIGN_IN = { code: -32042, message: 'Sign in first', data: { elicitations: [{ ...LINK, elicitationId: 'one' }] } };
const COMPLETE = 'notifications/elicitation/complete';
const accept = () => ({ action: 'accept' });

test("instructions are Pinion's, then those of the servers that the caller may use, from the cache", async (t) => {
  const servers = {
    a: scripted({ tools, instructions: 'Use A.' }),
    b: scripted({ tools, instructions: 'Use B.' }, 'modern'),
  };
  const first = await relaying(t, servers, { tokens: { b: ['mcp__b__*'] } });
  await first.stop();
  const server = await relaying(t, {}, { folder: first.folder });
  for (const era of ERAS) {
    const { instructions } = (await server.client({ era })).hello;
    assert.match(instructions, /bin__search_tools.*bin__js_execute.*mcp__a__.*Use A\..*mcp__b__.*Use B\./s);
    const { hello } = await server.client({ era, token: 'b' });
    assert.equal(hello.instructions, 'From the server b, whose tools begin with mcp__b__:\n\nUse B.');
    assert.notEqual(hello.cacheScope, 'public');
  }
  assert.doesNotMatch((await server.call('sbin__mcp_info', { server_id: 'a' })).text, /PID: \d/);
});

test('a catalog that an earlier release stored opens, and is fetched again without a call', async (t) => {
  const first = await relaying(t, { a: scripted({ tools: [tool('t', { _meta: { kept: true } })] }) });
  await first.stop();
  const path = join(first.folder, 'catalogs/a.json');
  const { key } = JSON.parse(readFileSync(path, 'utf8'));
  const catalog = { isLegacy: true, tools, prompts: [], resources: [], resourceTemplates: [] };
  writeFileSync(path, JSON.stringify({ key, catalog }));
  const client = await (await relaying(t, {}, { folder: first.folder })).client();
  const listed = async () => (await client.tools()).find(({ name }) => name === 'mcp__a__t');
  assert.ok(await listed());
  await eventually(async () => (await listed())._meta?.kept);
});

for (const era of ERAS) {
  test(`a ${era} server gets a call's own _meta, and asks only what the caller has declared`, async (t) => {
    const server = await relaying(t, { a: scripted({ tools }, era) });
    const QUESTIONS = {
      'elicitation.url': { method: 'elicitation/create', params: LINK },
      'sampling.tools': { method: 'sampling/createMessage', params: { messages: [], maxTokens: 1, tools } },
    };
    const form = { method: 'elicitation/create', params: { message: 'Name?', requestedSchema: {} } };
    for (const callerEra of ERAS) {
      const connect = (capabilities) => server.client({ era: callerEra, capabilities, answer: accept });
      const able = await connect({ elicitation: { url: {} }, sampling: { tools: {} } });
      const unable = await connect({ elicitation: {}, sampling: {} });

      const sent = { 'example.com/key': [1], traceparent: 't', [`${IO}later`]: 1 };
      const { _meta, declared } = await able.json('mcp__a__t', {}, sent);
      assert.deepEqual([_meta['example.com/key'], _meta[`${IO}later`]], [[1], undefined]);
      assert.deepEqual([declared.elicitation.url, declared.sampling.tools], [{}, {}]);
      const nested = await able.json('bin__tcl_execute', { script: 'mcp::call mcp__a__t' }, sent);
      assert.deepEqual([nested._meta['example.com/key'], nested._meta.traceparent], [undefined, 't']);

      for (const [needed, question] of Object.entries(QUESTIONS)) {
        assert.deepEqual(await able.json('mcp__a__t', { question }), accept());
        assert.ok((await unable.text('mcp__a__t', { question })).includes(`the ${needed} capability`));
      }
      assert.match(await able.text('mcp__a__t', { question: form }), /elicitation\.form capability/);
      assert.deepEqual(unable.asked, []);
      assert.equal(typeof able.asked[0].params.elicitationId, callerEra === 'legacy' ? 'string' : 'undefined');
    }
  });
}

test('an error that asks for a sign-in reaches each kind of caller in a form that it knows', async (t) => {
  const server = await relaying(t, { a: scripted({ tools }) });
  const capabilities = { elicitation: { url: {} } };
  const [legacy, bystander] = [await server.client({ capabilities }), await server.client({ capabilities })];
  await legacy.listen();
  assert.deepEqual(await legacy.call('mcp__a__t', { error: SIGN_IN }), { error: SIGN_IN });
  await bystander.call('mcp__a__t', { notify: { method: COMPLETE, params: { elicitationId: 'one' } } });
  await eventually(() => legacy.notified(COMPLETE).length);
  assert.deepEqual(bystander.notified(COMPLETE), []);

  const able = await server.client({ era: 'modern', capabilities, answer: accept });
  assert.equal((await able.json('mcp__a__t', { error: SIGN_IN, once: 'able' })).tool, 't');
  assert.deepEqual(able.asked, [{ method: 'elicitation/create', params: LINK }]);

  const unable = await server.client({ era: 'modern' });
  const script = `return mcp.call('mcp__a__t', ${JSON.stringify({ error: SIGN_IN })})`;
  for (const { result } of [
    await unable.call('mcp__a__t', { error: SIGN_IN }),
    await unable.call('bin__js_execute', { script }),
  ]) {
    assert.ok(result.content[0].text.includes(LINK.url));
  }
});

test("server-everything's task is driven to its end, with its question and its progress", async (t) => {
  const server = await relaying(t, { ev: node(official('server-everything')) });
  const answer = ({ method }) =>
    method === 'roots/list' ? { roots: [] } : { action: 'accept', content: { interpretation: 'snake' } };
  const client = await server.client({ capabilities: { elicitation: {} }, answer });
  const args = { topic: 'python', ambiguous: true };
  const { result } = await client.call('mcp__ev__simulate-research-query', args, { progressToken: 1 });
  assert.match(result.content[0].text, /Research Report: python \(snake\)/);
  assert.deepEqual([result._meta, client.asked[0].params._meta], [undefined, undefined]);
  assert.ok(client.notified('notifications/progress').length > 0);
});

test('a task is cancelled with its call', async (t) => {
  const server = await relaying(t, {
    a: scripted({ tools: [...tools, tool('slow', { execution: { taskSupport: 'required' } })] }),
  });
  const caller = new HttpCaller(server.url);
  const call = modern(toolCall('mcp__a__slow'));
  caller.tell(call);
  await eventually(async () => (await server.json('mcp__a__t')).polled > 1);
  caller.cancel(call);
  await eventually(async () => (await server.json('mcp__a__t')).cancelled === 1);
});

test('server-filesystem gets the roots of the one client on stdio, and their changes', async (t) => {
  let root = realpathSync(scratch());
  const client = await overStdio(t, pinionWith({ fs: node(official('server-filesystem')) }), {
    capabilities: { roots: { listChanged: true } },
    answer: () => ({ roots: [{ uri: pathToFileURL(root).href }] }),
  });
  const hasRoot = async () => (await client.text('mcp__fs__list_allowed_directories')).includes(root);
  await eventually(hasRoot);
  root = realpathSync(scratch());
  client.tell(notification('notifications/roots/list_changed'));
  await eventually(hasRoot);
});

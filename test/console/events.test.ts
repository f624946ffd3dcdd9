// The stream and the actions behind the page: who gets them, what they hold, and their limits.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bearer, open, readEvents } from '../support/http.ts';
import { oauthTokens } from '../support/oauth.ts';
import { eventually } from '../support/processes.ts';
import { withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import { act, addressOf } from './page.ts';

const ask = (server, token) =>
  open(`${addressOf(server)}console/events`, { method: 'GET', headers: token ? bearer(token) : {} });

/** Keeps the list of calls as a page would. */
async function watch(t, server, token) {
  const updates = [];
  const stream = readEvents(await ask(server, token), ({ data }) => updates.push(JSON.parse(data)));
  t.after(stream.close);
  const calls = () => {
    const trees = new Map();
    for (const { calls: { put = [], removed = [] } = {} } of updates) {
      for (const tree of put) trees.set(tree.id, tree);
      for (const id of removed) trees.delete(id);
    }
    return [...trees.values()];
  };
  return Object.assign(stream, { calls });
}

test("the console's stream and actions need a credential, and the stream ends with it", async (t) => {
  const server = await withTokens(t);
  const kim = server.create('kim');
  for (const token of ['', 'wrong']) {
    assert.equal((await ask(server, token)).resume().statusCode, 401);
    assert.equal(await act(server, 'open-tool?name=echo', token), 401);
  }
  const stream = await watch(t, server, kim);
  await eventually(() => stream.events.length > 0);
  server.cli('revoke', 'kim');
  await eventually(() => stream.closed);
});

test("a stream holds no arguments or results, and no other caller's calls unless it is an admin's", async (t) => {
  const server = await withTokens(t, { env: { PINION_TOKEN: 'secret' } });
  const [kim, lee] = ['kim', 'lee'].map((name) => server.create(name));
  const [own, all] = [await watch(t, server, kim), await watch(t, server, 'secret')];
  for (const token of [lee, kim]) await withCalls(server, bearer(token)).call('echo', { text: 'hunter2' });
  await eventually(() => own.calls().length > 0 && all.calls().length === 2);
  assert.doesNotMatch(JSON.stringify(own.events), /lee#/);
  assert.doesNotMatch(JSON.stringify([own.events, all.events]), /hunter2/);
});

test("a credential's latest 100 calls are kept, and a busy one does not push out another's", async (t) => {
  const server = await withTokens(t);
  const [kim, lee] = ['kim', 'lee'].map((name) => server.create(name));
  await watch(t, server, kim);
  await withCalls(server, bearer(kim)).call('echo', { text: '' });
  const busy = withCalls(server, bearer(lee));
  await busy.call('bin__list_tools');
  for (let made = 0; made < 100; made++) await busy.call('echo', { text: '' });
  for (const [token, count] of [
    [kim, 1],
    [lee, 100],
  ]) {
    const stream = await watch(t, server, token);
    await eventually(() => stream.calls().length > 0);
    assert.deepEqual(
      stream.calls().map(({ name }) => name),
      Array(count).fill('echo'),
    );
  }
});

test('a credential may have 32 consoles open', async (t) => {
  const server = await withTokens(t);
  const [kim, lee] = ['kim', 'lee'].map((name) => server.create(name));
  const streams = await Promise.all(Array.from({ length: 32 }, () => watch(t, server, kim)));
  const statusFor = async (token) => (await ask(server, token)).destroy().statusCode;
  assert.deepEqual([await statusFor(kim), await statusFor(lee)], [429, 200]);
  streams[0].close();
  await eventually(async () => (await statusFor(kim)) === 200);
});

test("a client that signed in with an admin's token cannot answer an approval or accept a change", async (t) => {
  const server = await withTokens(t, { args: ['--public-url=https://pinion.test'] });
  const kim = server.create('kim', '--rights=basic,admin');
  const { access_token } = await oauthTokens(server.url, kim);
  assert.ok((await withCalls(server, bearer(access_token)).listed()).includes('sbin__mcp_add'));
  for (const action of ['approve', 'deny', 'accept-change']) assert.equal(await act(server, action, access_token), 403);
  assert.equal(await act(server, 'approve?id=absent', kim), 404);
});

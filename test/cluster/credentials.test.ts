// OAuth, sign-ins and pins, with each step on another machine.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearer, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { authorization, oauthTokens, postForm, refresh, register } from '../support/oauth.ts';
import { named, offering } from '../support/offering.ts';
import { databaseProxy, needsPostgres } from '../support/postgres.ts';
import { eventually, writeTree } from '../support/processes.ts';
import { addressIn, followLink, mockIssuer, protectedRemote } from '../support/sign-in.ts';
import { ok, withCalls } from '../support/tcl.ts';
import { machines, withClock } from './machines.ts';

const PUBLIC = ['--public-url=https://mcp.example.com'];
const echo = (server, token) => post(server.url, toolCall('echo', { text: 'hi' }), bearer(token));
const statusOf = async (server, token) => (await echo(server, token)).status;

describe('on several machines', { ...needsPostgres, concurrency: 2 }, () => {
  test('a client connects, refreshes and is revoked by way of any instance, whatever their clocks say', async (t) => {
    const cluster = await machines(t);
    const [token, a, b] = await Promise.all([
      cluster.token('ann'),
      cluster.serve({ args: PUBLIC, env: withClock(-7_200_000) }),
      cluster.serve({ args: PUBLIC, env: withClock(7_200_000) }),
    ]);
    const { client_id } = (await register(b.url)).json;
    const { path, fields } = authorization(client_id);
    const { location } = (await postForm(a.url, path, { token, decision: 'allow' })).headers;
    const code = new URL(location).searchParams.get('code');
    const pair = { client_id, ...(await postForm(b.url, '/oauth/token', { ...fields, code })).json };
    assert.equal(await statusOf(a, pair.access_token), 200);
    const [one, other] = await Promise.all([a, b].map(async ({ url }) => (await refresh(url, pair)).json));
    assert.equal(one.access_token, other.access_token);
    assert.equal(await statusOf(b, one.access_token), 200);
    await postForm(a.url, '/oauth/revoke', { token: one.refresh_token });
    await eventually(async () => (await statusOf(b, one.access_token)) === 401);
  });

  test('each step of a sign-in may reach another instance, and only one of them refreshes it', async (t) => {
    const issuer = await mockIssuer(t);
    const remote = await protectedRemote(t, issuer);
    const cluster = await machines(t, { mcpServers: { r: { url: remote.url, scope: 'credential' } } });
    const [token, ...servers] = await Promise.all([cluster.token('ann'), cluster.serve(), cluster.serve()]);
    const [a, b] = servers.map((server) => withCalls(server, bearer(token)));
    const call = (server) => server.call('mcp__r__echo', { text: 'hi' });
    const order = [b, a];
    const via = (address) => address.replace(a.port, order.shift().port);
    assert.equal((await followLink(addressIn((await call(a)).text), 'ann-there', via)).status, 200);
    for (const server of [a, b]) await eventually(async () => (await call(server)).text === 'ann-there');

    issuer.tokens.clear();
    issuer.beforeToken = () => sleep(200);
    assert.deepEqual(await Promise.all([a, b].map(call)), [ok('ann-there'), ok('ann-there')]);
    assert.equal(issuer.refreshes(), 1);
  });

  test('an instance that is cut off takes no stored token, and takes them again once it is back', async (t) => {
    const cluster = await machines(t);
    const proxy = await databaseProxy(cluster.url);
    t.after(proxy.close);
    const [ann, bob, server] = await Promise.all([
      cluster.token('ann'),
      cluster.token('bob'),
      cluster.serve({ args: PUBLIC, env: { ...withClock(), PINION_DATABASE_URL: proxy.url } }),
    ]);
    const { access_token } = await oauthTokens(server.url, ann);
    const statuses = () => Promise.all([ann, bob, access_token, 'owner-secret'].map((each) => statusOf(server, each)));
    assert.deepEqual(await statuses(), [200, 200, 200, 200]);
    proxy.refuse();
    await cluster.cli('token', 'revoke', 'bob');
    assert.deepEqual(await statuses(), [200, 200, 200, 200]);
    assert.match((await server.js('return 1', { background: true })).text, /database/);

    server.child.kill('SIGUSR2');
    await eventually(async () => (await statusOf(server, ann)) === 503);
    assert.deepEqual(await statuses(), [503, 503, 503, 200]);
    assert.match((await echo(server, ann)).body, /has not heard from its database for over 30 s/);
    assert.equal((await fetch(new URL('/healthz', server.url))).status, 503);
    proxy.restore();
    await eventually(async () => (await statusOf(server, ann)) === 200);
    assert.deepEqual(await statuses(), [200, 401, 200, 200]);
  });

  test("a machine deletes no pin that another needs, and gives no server an earlier one's home", async (t) => {
    const [first, second] = ['t', 'other'].map((name) => offering({ tools: named(name) }));
    const cluster = await machines(t, { mcpServers: {} });
    const declared = { mcpServers: { p: { ...first.config, pin: true } } };
    const [a, b] = await Promise.all([cluster.serve({ config: declared }), cluster.serve()]);
    await eventually(async () => (await a.listed()).includes('mcp__p__t'));
    await b.call('sbin__mcp_add', { id: 'p', name: 'P', ...second.config, pin: true });
    assert.deepEqual(
      [(await a.listed()).includes('mcp__p__t'), (await b.listed()).includes('mcp__p__other')],
      [true, false],
    );

    const confined = ({ config }) => ({ id: 'c', name: 'C', ...config, confine: {}, disabled: true });
    await a.call('sbin__mcp_add', confined(first));
    await eventually(() => existsSync(join(b.folder, 'tenants/c.json')));
    writeTree({ 'homes/c/shared/note': 'mine' }, b.folder);
    await b.stop();
    await a.call('sbin__mcp_remove', { server_id: 'c' });
    await a.call('sbin__mcp_add', confined(second));
    const again = await cluster.serve({ folder: b.folder });
    await eventually(() => /The server c starts afresh/.test(again.stderr));
    assert.ok(!existsSync(join(b.folder, 'homes/c')));
  });
});

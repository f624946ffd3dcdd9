import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runsAt, site } from '../runs/site.ts';
import { folderWith } from '../support/gateway.ts';
import { bearer, EVENTS, open, post, readEvents } from '../support/http.ts';
import { request } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { oauthTokens } from '../support/oauth.ts';
import { eventually, ROOT, scratch, writeTree } from '../support/processes.ts';
import { addressIn, followLink, mockIssuer, protectedRemote } from '../support/sign-in.ts';
import { ok, withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

const statusOf = async ({ url }, token) => (await post(url, request('ping'), bearer(token))).status;
const refuses = (server, token) => eventually(async () => (await statusOf(server, token)) === 401);

for (const { engine, options } of ENGINES) {
  test(`the old secret ends with its streams, and the new one's stay open, on ${engine}`, options, async (t) => {
    const server = await withTokens(t, { engine });
    const listen = async (token) =>
      readEvents(await open(server.url, { method: 'GET', headers: { ...bearer(token), ...EVENTS } }));
    const first = server.create('ci', '--tools=!echo');
    const ofFirst = await listen(first);
    await withCalls(server, bearer(first)).run('set kept yes', { session: 'work' });

    const { stdout, stderr } = server.cli('rotate', 'ci', '--grace=1h');
    assert.match(stdout + stderr, /^pinion_[\w-]{43}\n$/);
    const second = stdout.trim();
    const ofSecond = await listen(second);
    assert.deepEqual([await statusOf(server, first), ofFirst.closed], [200, false]);
    assert.match(server.cli('list').stdout, /The old secret of ci works until/);
    assert.doesNotMatch(server.cli('list', '--json').stdout, /sha256/);

    const third = server.cli('rotate', 'ci', '--grace=3s').stdout.trim();
    const ofThird = await listen(third);
    await Promise.all([refuses(server, first), refuses(server, second)]);
    await eventually(() => ofFirst.closed && ofSecond.closed);
    const caller = withCalls(server, bearer(third));
    assert.deepEqual(await caller.run('set kept', { session: 'work' }), ok('yes'));
    assert.ok(!(await caller.listed()).includes('echo'));
    assert.ok(!ofThird.closed);
    ofThird.close();
  });
}

test("a rotated token keeps its runs, its schedules and its OAuth clients, and a run's write is not cut off", async (t) => {
  const here = site(t);
  const old = here.cli('token', 'create', 'ci', '--rights=basic,gateway,admin').stdout.trim();
  const args = ['--privileged', '--public-url=https://pinion.example'];
  const first = await here.serve(args);
  const client = (await oauthTokens(first.url, old)).access_token;
  const before = runsAt(first, bearer(old));
  const run = await before.js(`return await tools.mcp__s__write({ id: 1, until: ${here.gate} })`);
  const yearly = { id: 'yearly', cron: '0 0 1 7 *', tool: 'echo', arguments: { text: 'hi' } };
  assert.ok(!(await before.result('sbin__schedule_add', yearly)).isError);
  await here.called('write 1');
  const waiting = before.text('bin__run_wait', { run, timeout_ms: 25_000 });
  await before.text('echo', { text: 'after the wait has begun' });

  const { stdout, stderr } = here.cli('token', 'rotate', 'ci');
  assert.match(stderr, /OAuth clients stay connected/);
  await refuses(first, old);
  assert.match(await waiting, /credential has ended/);
  here.openGate();
  const now = bearer(stdout.trim());
  assert.equal((await runsAt(first, now).end(run)).text, 'write 1');
  assert.deepEqual(here.calls(), ['write 1']);
  const tick = { ...yearly, id: 'tick', cron: '* * * * * *', tool: 'mcp__s__read', arguments: { id: 2 } };
  await runsAt(first, now).result('sbin__schedule_add', tick);
  await first.stop();

  const newest = here.cli('token', 'rotate', 'ci').stdout.trim();
  const ticks = here.calls().length;
  const second = await here.serve(args);
  await eventually(() => here.calls().length > ticks + 1);
  assert.match(await runsAt(second, bearer(newest)).text('sbin__schedule_list'), /yearly/);
  assert.equal((await runsAt(second, bearer(newest)).look(run)).status, 'done');
  assert.equal(await statusOf(second, client), 200);
});

test('a rotated token keeps its sign-in to a server', async (t) => {
  const remote = await protectedRemote(t, await mockIssuer(t));
  const server = await withTokens(t, {
    folder: folderWith({ r: { format: 2, url: remote.url, scope: 'credential' } }),
  });
  const echo = (at, token) => withCalls(at, bearer(token)).call('mcp__r__echo', { text: 'hi' });
  await followLink(addressIn((await echo(server, server.create('ci', '--rights=basic,gateway'))).text), 'there');
  const token = server.cli('rotate', 'ci').stdout.trim();
  await server.stop();
  assert.deepEqual(await echo(await withTokens(t, { folder: server.folder }), token), ok('there'));
});

test('a rotation that cannot work changes nothing, and an expired token needs a new expiry', async (t) => {
  const folder = writeTree({ 'tokens/late.json': tokenRecord('late', 'late', { expires_at: '2020-01-01T00:00:00Z' }) });
  const server = await withTokens(t, { folder });
  const file = () => readFileSync(join(folder, 'tokens/late.json'), 'utf8');
  const before = file();
  for (const [words, reason] of [
    [['lat'], /no token named lat .*Did you mean late/],
    [['late', '--grace=soon'], /--grace must be a time such as/],
    [['late'], /has expired/],
  ]) {
    const { status, stdout, stderr } = server.cli('rotate', ...words);
    assert.deepEqual([status, stdout, file()], [1, '', before]);
    assert.match(stderr, reason);
  }
  assert.equal(await statusOf(server, server.cli('rotate', 'late', '--expires=1h').stdout.trim()), 200);
});

test('a token in format 4 opens whole', async (t) => {
  const folder = scratch();
  cpSync(join(ROOT, 'test/store/format-4/tokens'), join(folder, 'tokens'), { recursive: true });
  const server = await withTokens(t, { folder });
  const statuses = await Promise.all(['first', 'second', 'third'].map((secret) => statusOf(server, secret)));
  assert.deepEqual(statuses, [401, 200, 200]);
});

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { bearer } from '../support/http.ts';
import { oauthTokens } from '../support/oauth.ts';
import { eventually } from '../support/processes.ts';
import { FOR_HOURS, runsAt, site } from './site.ts';

const create = (here, ...words) => here.cli('token', 'create', ...words).stdout.trim();

function editToken(here, name, changes) {
  const path = join(here.folder, 'tokens', `${name}.json`);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...changes }));
}

/** Says which of three tools the run may call, once the gate is open. */
const probe = ({ gate }) => `
  await tools.mcp__s__read({id: 0, until: ${gate}}).catch(() => {});
  const call = async (name) => tools[name](name.startsWith('mcp') ? {id: 1} : {});
  const may = (name) => call(name).then(() => name, () => 'no');
  return [await may('mcp__s__write'), await may('mcp__s__erase'), await may('sbin__tcl_tool_reload')].join();`;

async function provider(t, aud) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [await exportJWK(publicKey)];
  const server = createServer((_, response) =>
    response
      .writeHead(200, { 'Content-Type': 'application/json' })
      .end(JSON.stringify({ issuer, jwks_uri: issuer, keys })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const sign = async (claims, lifetime = '10m') =>
    bearer(
      await new SignJWT({ iss: issuer, aud, sub: 'kim', ...claims })
        .setExpirationTime(lifetime)
        .setProtectedHeader({ alg: 'ES256' })
        .sign(privateKey),
    );
  return { issuer, sign };
}

describe('whose a run is', { concurrency: 3 }, () => {
  test('a run is seen only by its credential and by admins, and without a token only by its id', async (t) => {
    const here = site(t);
    const tokens = [['kim', '--tools=bin__js_execute'], ['lee'], ['boss', '--rights=basic,admin']].map((words) =>
      create(here, ...words),
    );
    const server = await here.serve(['--privileged']);
    const [kim, lee, boss] = tokens.map((token) => runsAt(server, bearer(token)));
    const [kims, nobodys] = [await kim.js(FOR_HOURS), await server.js('return 1')];
    for (const other of [lee, server]) {
      for (const tool of ['bin__run_wait', 'bin__run_cancel'])
        assert.match(await other.text(tool, { run: kims }), /There is no run/);
      assert.match(await other.text('bin__js_execute', { script: '1', resume: kims }), /There is no run/);
      assert.deepEqual(await other.list(), []);
    }
    assert.equal((await server.end(nobodys)).text, '1');
    const page = runsAt(server, { Origin: 'http://localhost:5173' });
    assert.match(await page.text('bin__run_wait', { run: nobodys }), /There is no run/);
    const ids = async (caller, args?) => (await caller.list(args)).map(({ run }) => run);
    assert.deepEqual(await ids(kim), [kims]);
    assert.deepEqual(await ids(boss), [nobodys, kims]);
    assert.deepEqual(await ids(boss, { before: nobodys }), [kims]);
    await boss.text('bin__run_cancel', { run: kims });
    assert.match((await kim.end(kims)).text, /cancelled by boss#/);
  });

  test('a run has the rights and tools of its token as they are now, and never more than it began with', async (t) => {
    const here = site(t);
    const tokens = [
      create(here, 'gains', '--rights=basic,gateway', '--tools=bin__*,sbin__*,mcp__s__read,mcp__s__write'),
      create(here, 'loses', '--rights=basic,gateway,admin'),
      create(here, 'keeps', '--rights=basic,gateway,admin'),
    ];
    const first = await here.serve(['--privileged']);
    const runs = await Promise.all(tokens.map((token) => runsAt(first, bearer(token)).js(probe(here))));
    await first.stop();
    editToken(here, 'gains', { rights: ['basic', 'gateway', 'admin'], tools: undefined });
    editToken(here, 'loses', { format: 2, rights: ['basic', 'gateway'], tools: ['!mcp__s__write'] });
    here.openGate();
    const second = await here.serve(['--privileged']);
    const ends = await Promise.all(runs.map((run, index) => runsAt(second, bearer(tokens[index])).end(run)));
    assert.deepEqual(
      ends.map(({ text }) => text),
      ['mcp__s__write,no,no', 'no,mcp__s__erase,no', 'mcp__s__write,mcp__s__erase,sbin__tcl_tool_reload'],
    );
  });

  test('revocation ends a run that is busy or asleep, also while Pinion is down', async (t) => {
    const here = site(t);
    const [live, down] = ['live', 'down'].map((name) => create(here, name, '--rights=basic,gateway'));
    const first = await here.serve(['--privileged'], { env: { PINION_TOKEN: 'old' } });
    const busy = `await tools.mcp__s__read({id: 1, until: ${here.gate}}); await tools.mcp__s__write({id: 2});`;
    const startBoth = (headers) => Promise.all([busy, FOR_HOURS].map((script) => runsAt(first, headers).js(script)));
    const [ofLive, ...rest] = await Promise.all([bearer(live), bearer(down), bearer('old')].map(startBoth));
    await here.asleep(ofLive[1]);
    here.cli('token', 'revoke', 'live');
    for (const run of ofLive) assert.equal((await runsAt(first, bearer('old')).end(run)).status, 'cancelled');
    await first.stop();
    here.cli('token', 'revoke', 'down');
    create(here, 'down', '--rights=basic,gateway');
    here.openGate();
    const second = await here.serve(['--privileged', '--anonymous=none'], { env: { PINION_TOKEN: 'new' } });
    for (const run of rest.flat())
      assert.match((await runsAt(second, bearer('new')).end(run)).text, /has been revoked/);
    assert.ok(!here.calls().includes('write 2'));
    for (const run of [ofLive[0], rest[0][0]])
      assert.match(here.cli('runs', 'resume', run).stderr, /Nothing was run.*has been revoked/);
  });

  test('a local run is left to an instance that has its rights, and says what it waits for', async (t) => {
    const here = site(t);
    const [run] = /run_\w+/.exec(
      here.cli('--privileged', 'run', 'js_execute', JSON.stringify({ script: probe(here), background: true })).stdout,
    );
    const shown = () => JSON.parse(here.cli('runs', 'show', run, '--json').stdout);
    const lesser = await here.serve();
    await lesser.end(await lesser.js('return 1'));
    assert.match(shown().reason, /only in a Pinion with --privileged/);
    assert.deepEqual(here.calls(), []);
    await here.serve(['--privileged']);
    await here.called('read 0');
    assert.equal(shown().status, 'running');
    here.openGate();
    await eventually(() => here.record(run).status === 'done');
    assert.match(JSON.stringify(shown()), /mcp__s__write,mcp__s__erase,sbin__tcl_tool_reload/);
  });

  test("an OAuth client's run keeps to its scope across a restart, and ends with its connection", async (t) => {
    const here = site(t);
    const token = create(here, 'kim', '--rights=basic,gateway,admin');
    const args = ['--privileged', '--public-url=https://pinion.example'];
    const first = await here.serve(args);
    const connect = async () => bearer((await oauthTokens(first.url, token, { scope: 'basic gateway' })).access_token);
    const [kept, revoked] = [await connect(), await connect()];
    const [goesOn, ends] = [await runsAt(first, kept).js(probe(here)), await runsAt(first, revoked).js(FOR_HOURS)];
    assert.match(await runsAt(first, kept).text('bin__run_wait', { run: ends }), /There is no run/);
    await first.stop();
    assert.equal(here.cli('token', 'revoke', here.record(ends).credential.id.split('/')[1]).status, 0);
    here.openGate();
    const second = await here.serve(args);
    assert.equal((await runsAt(second, kept).end(goesOn)).text, 'mcp__s__write,mcp__s__erase,no');
    assert.equal((await runsAt(second, bearer(token)).end(ends)).status, 'cancelled');
  });

  test("a JWT's run outlasts the JWT, with what the rules give its claims now", async (t) => {
    const rule = (group, rights, tools?) => ({ when: { group }, rights, tools });
    const both = ['basic', 'gateway'];
    const here = site(t, { 'oauth-claims': [rule('ops', both), rule('gone', both), rule('guest', ['basic'])] });
    const { issuer, sign } = await provider(t, 'https://pinion.example/mcp');
    const args = ['--privileged', '--public-url=https://pinion.example', `--oauth-issuer=${issuer}`];
    const first = await here.serve(args);
    const brief = runsAt(first, await sign({ group: 'ops' }, '4s'));
    const run = await brief.js(probe(here));
    const ends = await runsAt(first, await sign({ sub: 'lee', group: 'gone' })).js(FOR_HOURS);
    await eventually(async () => /expired/.test(await brief.text('echo', { text: 'a' })));
    assert.equal((await runsAt(first, await sign({ group: 'ops' })).look(run)).status, 'running');
    assert.match(await runsAt(first, await sign({ group: 'guest' })).text('bin__run_wait', { run }), /There is no run/);
    await first.stop();
    here.configure({ 'oauth-claims': [rule('ops', [...both, 'admin'], ['!mcp__s__erase'])] });
    here.openGate();
    const admin = runsAt(await here.serve(args), await sign({ group: 'ops' }));
    assert.equal((await admin.end(run)).text, 'mcp__s__write,no,no');
    assert.equal((await admin.end(ends)).status, 'cancelled');
  });
});

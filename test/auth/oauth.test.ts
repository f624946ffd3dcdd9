// Pinion as its own authorization server, over plain HTTP.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { hashOf } from '../../src/auth/tokens.ts';
import { bearer, EVENTS, open, post, readEvents, send } from '../support/http.ts';
import { tcl, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import {
  authorization,
  consent,
  oauthTokens,
  postForm,
  REDIRECT,
  refresh,
  refreshed,
  register,
} from '../support/oauth.ts';
import { eventually, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

const PUBLIC = 'https://mcp.example.com';
const KIM = 'pinion_kim';
const echo = toolCall('echo', { message: 'hi' });

const withKim = (more = {}) => writeTree({ 'tokens/kim.json': tokenRecord('kim', KIM, more) });
const start = (t, { args = [], folder = withKim(), url = PUBLIC, ...options } = {}) =>
  withTokens(t, { ...options, folder, args: [`--public-url=${url}`, ...args] });
const get = ({ url }, path, headers = {}) => send(new URL(path, url), { method: 'GET', headers });
const statusOf = async ({ url }, pair) => (await post(url, echo, bearer(pair.access_token))).status;
const as = (server, pair) => withCalls(server, bearer(pair.access_token));
const errorOf = async (response) => (await response).json.error;
const idOf = (pair) => pair.access_token.split('_')[2];
const filesIn = (folder, part) =>
  readdirSync(join(folder, 'oauth', part), { recursive: true }).filter((name) => name.endsWith('.json'));
const namesIn = (folder, part) => readdirSync(join(folder, 'oauth', part)).filter((name) => name !== '.drafts');

/** Moves every stored time back. */
function age(folder, ms) {
  for (const part of ['connections', 'pairs']) {
    for (const name of filesIn(folder, part)) {
      const path = join(folder, 'oauth', part, name);
      const earlier = (time) => new Date(Date.parse(time) - ms).toISOString();
      writeFileSync(path, readFileSync(path, 'utf8').replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, earlier));
    }
  }
}

test('without --public-url, nothing of OAuth shows', async (t) => {
  const server = await withTokens(t);
  for (const path of ['/.well-known/oauth-protected-resource', '/oauth/authorize', '/mcp']) {
    const { status, headers } = await get(server, path);
    assert.deepEqual([status, headers['www-authenticate']], [401, 'Bearer']);
  }
});

for (const { engine, options } of ENGINES) {
  describe(`on ${engine}`, options, () => {
    test('a challenge leads to metadata that names the URL which the client was given', async (t) => {
      for (const base of ['', '/tools/pinion']) {
        const server = await ownServer(t, { engine, args: [`--public-url=${PUBLIC}${base}/mcp`] });
        // A proxy may take the path off, or leave it.
        for (const [prefix, ending] of [
          ['', '/mcp'],
          [base, '/mcp'],
          [base, ''],
          [base, '/sse'],
        ]) {
          const { status, headers } = await post(new URL(prefix + ending || '/', server.url), echo, {
            Host: 'mcp.example.com',
          });
          const path = `/.well-known/oauth-protected-resource${base}${ending}`;
          const challenge = `Bearer resource_metadata="${PUBLIC}${path}", scope="basic gateway"`;
          assert.deepEqual([status, headers['www-authenticate']], [401, challenge]);
          const { json } = await get(server, path);
          assert.deepEqual([json.resource, json.authorization_servers], [PUBLIC + base + ending, [PUBLIC + base]]);
        }
        const { json } = await get(server, `/.well-known/oauth-authorization-server${base}`);
        assert.deepEqual([json.issuer, json.token_endpoint], [PUBLIC + base, `${PUBLIC}${base}/oauth/token`]);
        assert.equal((await get(server, '/.well-known/oauth-protected-resource/other')).status, 404);
      }
    });

    test('a client gets at most the rights and tools of the token, and of its scope', async (t) => {
      const folder = withKim({ format: 2, rights: ['basic', 'admin'], tools: ['!bin__js_execute'] });
      const server = await start(t, { engine, folder });
      const whole = await oauthTokens(server.url, ` ${KIM}\r\n`, { scope: 'offline_access', resource: PUBLIC });
      assert.deepEqual([whole.scope, whole.token_type, whole.expires_in > 3500], ['basic admin', 'Bearer', true]);
      assert.deepEqual(await as(server, whole).listed(), await withCalls(server, bearer(KIM)).listed());
      assert.match((await as(server, whole).js('return 1')).text, /not among the --tools/);

      const narrow = await oauthTokens(server.url, KIM, { scope: 'basic gateway' });
      assert.equal(narrow.scope, 'basic');
      const { status, headers } = await post(
        server.url,
        toolCall('sbin__tcl_tool_reload'),
        bearer(narrow.access_token),
      );
      const metadata = `resource_metadata="${PUBLIC}/.well-known/oauth-protected-resource/mcp"`;
      const challenge = `Bearer error="insufficient_scope", ${metadata}, scope="basic gateway admin"`;
      assert.deepEqual([status, headers['www-authenticate']], [403, challenge]);
      await assert.rejects(consent(server.url, KIM, { scope: 'gateway' }), /none of the rights/);

      const { access_token, refresh_token } = narrow;
      for (const wrong of [refresh_token, `${access_token.slice(0, -4)}AAAA`, 'pinion_access_']) {
        const refused = await post(server.url, echo, bearer(wrong));
        assert.match(refused.headers['www-authenticate'], /^Bearer error="invalid_token", resource_metadata=/);
      }
      assert.equal((await post(`${server.url}?access_token=${access_token}`, echo)).status, 401);
    });

    test('a page of any origin may discover, register and get tokens, but not consent or call', async (t) => {
      const server = await start(t, { engine });
      const foreign = { Origin: 'https://app.example.org' };
      const preflight = await send(new URL('/oauth/register', server.url), { method: 'OPTIONS', headers: foreign });
      const metadata = await get(server, '/.well-known/oauth-authorization-server', foreign);
      const tokens = await postForm(server.url, '/oauth/token', await consent(server.url, KIM), foreign);
      for (const { status, headers } of [preflight, metadata, tokens]) {
        assert.deepEqual([status < 300, headers['access-control-allow-origin']], [true, '*']);
      }
      const { path } = authorization((await register(server.url)).json.client_id);
      assert.equal((await postForm(server.url, path, { token: KIM }, foreign)).status, 403);
      assert.equal((await postForm(server.url, path, { token: KIM }, { Origin: PUBLIC })).status, 303);
      assert.equal((await post(server.url, echo, { ...foreign, ...bearer(tokens.json.access_token) })).status, 403);
      assert.equal((await register(server.url, { client_uri: 'x'.repeat(70_000) })).status, 413);
    });
  });
}

test('the old transport is told where to post under the path of the public URL', async (t) => {
  const server = await start(t, { url: `${PUBLIC}/pinion/` });
  const response = await open(new URL('/sse', server.url), { method: 'GET', headers: bearer(KIM) });
  const stream = readEvents(response);
  t.after(stream.close);
  const { data } = await eventually(() => stream.events[0]);
  assert.match(data, /^\/pinion\/messages\?/);
  assert.equal((await post(new URL(data, server.url), echo, bearer(KIM))).status, 202);
});

test('a code goes only to a registered redirect, with its state and the issuer', async (t) => {
  const server = await start(t);
  const redirect_uris = ['https://app.example.org/cb?a=b%20c', 'http://localhost/cb', 'cursor://editor/cb'];
  const { client_id } = (await register(server.url, { redirect_uris })).json;
  const allow = (redirect_uri, more = {}, decision = 'allow') =>
    postForm(server.url, authorization(client_id, { redirect_uri, state: 'a&b', ...more }).path, {
      token: KIM,
      decision,
    });
  for (const uri of [...redirect_uris, 'http://localhost:49152/cb']) {
    const { location } = (await allow(uri)).headers;
    assert.ok(location.startsWith(uri), location);
    assert.match(location, /[?&]code=[\w-]+&state=a%26b&iss=https%3A%2F%2Fmcp\.example\.com$/);
  }
  for (const uri of [
    'https://app.example.org/cb',
    'https://app.example.org:8443/cb?a=b%20c',
    'https://APP.example.org/cb?a=b%20c',
    'http://localhost/cb/',
    'http://127.0.0.1/cb',
    'http://localhost:1@example.org/cb',
    undefined,
  ]) {
    const { status, headers } = await allow(uri);
    assert.deepEqual([status, headers.location], [400, undefined], uri);
  }
  assert.match((await allow(redirect_uris[0], {}, 'deny')).headers.location, /&error=access_denied&.*&iss=/);
  for (const [more, error] of [
    [{ code_challenge: undefined }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ response_type: 'token' }, 'unsupported_response_type'],
    [{ resource: 'https://other.example.com/mcp' }, 'invalid_target'],
  ]) {
    assert.match((await allow(redirect_uris[1], more)).headers.location, new RegExp(`\\?error=${error}&.*&iss=`));
    // A site that anyone could have registered gets a link, and no redirect.
    const { status, body } = await allow(redirect_uris[0], more);
    assert.deepEqual([status, body.includes(`error=${error}`)], [400, true]);
  }
  assert.equal((await get(server, authorization(client_id.slice(0, -1)).path)).status, 400);
});

test('registration refuses what is unsafe or too large, stores nothing, and expires', async (t) => {
  const server = await start(t);
  for (const uri of [
    'http://example.org/cb',
    'http://localhost.example.org/',
    'javascript://a/%0Aalert(1)',
    'data:text/html,a',
    'https://example.org/#a',
    'https:/cb',
    '/cb',
    'https://example.org/'.padEnd(2001, 'a'),
    7,
  ]) {
    assert.equal(await errorOf(register(server.url, { redirect_uris: [uri] })), 'invalid_redirect_uri', String(uri));
  }
  assert.equal(
    await errorOf(register(server.url, { redirect_uris: Array(21).fill(REDIRECT) })),
    'invalid_redirect_uri',
  );
  for (const metadata of [{ client_name: 'x'.repeat(201) }, { grant_types: ['client_credentials'] }]) {
    assert.equal(await errorOf(register(server.url, metadata)), 'invalid_client_metadata');
  }
  const largest = { client_name: '語'.repeat(200), redirect_uris: Array(20).fill(REDIRECT) };
  const { client_id } = (await register(server.url, largest)).json;
  for (let count = 0; count < 300; count++) assert.equal((await register(server.url)).status, 201);
  assert.equal((await get(server, authorization(client_id).path)).status, 200);
  assert.ok(!readdirSync(server.folder).includes('oauth'));

  const payload = Buffer.from(JSON.stringify([Date.now() / 1000 - 31 * 86_400, 'n', 'Old'])).toString('base64url');
  const expired = `pinion1.${payload}.${hashOf(payload).slice(0, 8)}`;
  assert.match((await get(server, authorization(expired).path)).body, /registration has expired/);
  assert.equal(await errorOf(refresh(server.url, { client_id: expired, refresh_token: 'a' })), 'invalid_client');
});

test('consent takes no OAuth token, and guesses lock out no stored token', async (t) => {
  const server = await start(t, { env: { PINION_TOKEN: 'chosen' }, args: ['--audit-log=-'] });
  const pair = await oauthTokens(server.url, 'chosen');
  assert.equal(await statusOf(server, pair), 200);
  await eventually(() => server.stderr.includes(`"caller":"PINION_TOKEN#${idOf(pair)}"`));
  await assert.rejects(consent(server.url, pair.access_token), /403.*belongs to a connected client/s);
  for (let count = 1; count < 10; count++) await assert.rejects(consent(server.url, `guess${count}`), /answered 403/);
  for (const token of ['guess', 'chosen']) await assert.rejects(consent(server.url, token), /answered 429/);
  await oauthTokens(server.url, KIM);

  const changed = await start(t, { folder: server.folder, env: { PINION_TOKEN: 'another' } });
  assert.equal(await statusOf(changed, pair), 401);
  assert.equal(await errorOf(refresh(changed.url, pair)), 'invalid_grant');
});

test('a code needs its verifier, client, redirect and resource, and works once', async (t) => {
  const server = await start(t);
  const fields = await consent(server.url, KIM);
  const redeem = (more = {}) => postForm(server.url, '/oauth/token', { ...fields, ...more });
  for (const [more, error] of [
    [{ code_verifier: 'a'.repeat(43) }, 'invalid_grant'],
    [{ code_verifier: undefined }, 'invalid_request'],
    [{ code: `${fields.code.slice(0, -4)}AAAA` }, 'invalid_grant'],
    [{ client_id: (await register(server.url)).json.client_id }, 'invalid_grant'],
    [{ client_id: 'unknown' }, 'invalid_client'],
    [{ redirect_uri: 'http://127.0.0.1:2/callback' }, 'invalid_grant'],
    [{ resource: `${PUBLIC}/other` }, 'invalid_target'],
    [{ grant_type: 'password' }, 'unsupported_grant_type'],
    [{ grant_type: 'refresh_token', refresh_token: fields.code }, 'invalid_grant'],
  ]) {
    assert.equal(await errorOf(redeem(more)), error, JSON.stringify(more));
  }
  const basic = { Authorization: `Basic ${btoa(`${fields.client_id}:`)}` };
  const { json, headers } = await postForm(server.url, '/oauth/token', { ...fields, client_id: undefined }, basic);
  assert.deepEqual([await statusOf(server, json), headers['cache-control']], [200, 'no-store']);
  assert.equal(await errorOf(redeem()), 'invalid_grant');
  assert.equal(await statusOf(server, json), 401);
});

test('a refresh keeps sessions and may be repeated, and an older token ends the connection', async (t) => {
  const folder = withKim();
  const [one, other] = await Promise.all([start(t, { folder }), start(t, { folder })]);
  const first = await oauthTokens(one.url, KIM);
  await as(one, first).run('set kept yes', { session: 'mine' });
  let pair = first;
  for (let round = 0; round < 8; round++) {
    const answers = await Promise.all([one, other, one, other].map(({ url }) => refreshed(url, pair)));
    assert.equal(new Set(answers.map((each) => each.access_token + each.refresh_token)).size, 1);
    assert.notEqual(answers[0].refresh_token, pair.refresh_token);
    [pair] = answers;
  }
  assert.deepEqual(await as(one, pair).run('set kept', { session: 'mine' }), ok('yes'));
  assert.equal(filesIn(folder, 'pairs').length, 4);
  const mistyped = { ...pair, refresh_token: `${pair.refresh_token.slice(0, -4)}AAAA` };
  assert.equal(await errorOf(refresh(one.url, mistyped)), 'invalid_grant');
  assert.equal(await statusOf(other, pair), 200);

  assert.equal(await errorOf(refresh(other.url, first)), 'invalid_grant');
  await eventually(async () => (await statusOf(one, pair)) === 401);
  assert.equal(await errorOf(refresh(one.url, pair)), 'invalid_grant');
  await eventually(() => /was used twice/.test(other.stderr));

  const fields = await consent(one.url, KIM);
  const raced = await Promise.all([one, other].map(({ url }) => postForm(url, '/oauth/token', fields)));
  assert.ok(raced.some(({ status }) => status === 400));
});

test('connections outlive kill -9, hold no secret, and expire', async (t) => {
  let server = await start(t);
  const { folder } = server;
  const restart = async (ms, url = PUBLIC) => {
    await server.stop();
    age(folder, ms);
    server = await start(t, { folder, url });
  };
  const [spent, idle, kept] = await Promise.all([0, 1, 2].map(() => oauthTokens(server.url, KIM)));
  const [code, lateCode] = [await consent(server.url, KIM), await consent(server.url, KIM)];
  const lost = await refreshed(server.url, spent);
  const files = readdirSync(folder, { recursive: true }).filter((name) => /^oauth.*json$/.test(name));
  for (const path of files.map((name) => join(folder, name))) {
    assert.equal(statSync(path).mode & 0o777, 0o600);
    for (const secret of [KIM, code.code, lost.access_token, lost.refresh_token, spent.refresh_token]) {
      assert.ok(!readFileSync(path, 'utf8').includes(secret.slice(-43)));
    }
  }

  await restart(0);
  assert.equal(await statusOf(server, kept), 200);
  assert.equal((await refreshed(server.url, spent)).refresh_token, lost.refresh_token);
  assert.equal((await postForm(server.url, '/oauth/token', code)).status, 200);

  await restart(0, 'https://other.example.com');
  assert.equal(await statusOf(server, kept), 401);

  await restart(3_600_000);
  assert.equal(await statusOf(server, kept), 401);
  assert.equal(await statusOf(server, await refreshed(server.url, kept)), 200);
  assert.equal(await errorOf(postForm(server.url, '/oauth/token', lateCode)), 'invalid_grant');
  assert.equal(await errorOf(refresh(server.url, spent)), 'invalid_grant');
  assert.equal(await errorOf(refresh(server.url, lost)), 'invalid_grant');

  await restart(90 * 86_400_000);
  assert.equal(await errorOf(refresh(server.url, idle)), 'invalid_grant');
  await oauthTokens(server.url, KIM);
  await eventually(() => ['connections', 'pairs'].every((part) => namesIn(folder, part).length === 1));
});

test('a client is listed, and ends alone, by its own wish, or with its token', async (t) => {
  const server = await start(t, { args: ['--audit-log=-'] });
  assert.deepEqual(Object.keys(JSON.parse(server.cli('list', '--json').stdout)), ['tokens']);
  const pairs = [];
  for (let count = 0; count < 3; count++) pairs.push(await oauthTokens(server.url, KIM));
  const { clients } = JSON.parse(server.cli('list', '--json').stdout);
  assert.deepEqual(
    clients.map(({ id }) => id),
    pairs.map(idOf),
  );
  assert.match(
    server.cli('list').stdout,
    new RegExp(`^${clients[0].id} +kim +Test +127\\.0\\.0\\.1:1 +basic +20`, 'm'),
  );

  await as(server, pairs[0]).run('set mine 1', { session: 'a' });
  assert.deepEqual(await as(server, pairs[1]).run('info exists mine', { session: 'a' }), ok('0'));
  await eventually(() => server.stderr.includes(`"caller":"kim#${hashOf(KIM).slice(0, 8)}/${clients[0].id}"`));

  const streams = await Promise.all(
    pairs.map(async ({ access_token }) => {
      const body = tcl('puts begun; after 25000', {}, { progressToken: 1 });
      return readEvents(await open(server.url, { body, headers: { ...EVENTS, ...bearer(access_token) } }));
    }),
  );
  const ends = [
    () => assert.equal(server.cli('revoke', clients[0].id).status, 0),
    () => postForm(server.url, '/oauth/revoke', { token: pairs[1].refresh_token, client_id: pairs[1].client_id }),
    () => server.cli('revoke', 'kim'),
  ];
  assert.equal(
    (await postForm(server.url, '/oauth/revoke', { token: `${pairs[0].access_token.slice(0, -4)}AAAA` })).status,
    200,
  );
  for (const [index, end] of ends.entries()) {
    assert.equal(await statusOf(server, pairs[index]), 200);
    await end();
    await eventually(() => streams[index].closed);
    assert.match(streams[index].events.at(-1).data, /This credential has ended/);
    assert.equal(await statusOf(server, pairs[index]), 401);
    assert.equal(await errorOf(refresh(server.url, pairs[index])), 'invalid_grant');
  }
  assert.deepEqual([filesIn(server.folder, 'connections'), filesIn(server.folder, 'pairs')], [[], []]);
});

test('a client follows its token when that loses a right, expires or is replaced', async (t) => {
  const server = await start(t, { folder: withKim({ rights: ['basic', 'admin'] }) });
  const pair = await oauthTokens(server.url, KIM);
  const isAdmin = async () =>
    (await post(server.url, toolCall('sbin__tcl_tool_reload'), bearer(pair.access_token))).status;
  const rewrite = (secret, more) => writeTree({ 'tokens/kim.json': tokenRecord('kim', secret, more) }, server.folder);
  assert.equal(await isAdmin(), 200);
  rewrite(KIM, {});
  assert.deepEqual(JSON.parse(server.cli('list', '--json').stdout).clients[0].rights, ['basic']);
  for (const [secret, more, status] of [
    [KIM, {}, 403],
    [KIM, { expires_at: '2020-01-01T00:00:00Z' }, 401],
    [KIM, { rights: ['basic', 'admin'] }, 200],
    ['pinion_new', { rights: ['basic', 'admin'] }, 401],
  ]) {
    rewrite(secret, more);
    await eventually(async () => (await isAdmin()) === status);
  }
  assert.equal(JSON.parse(server.cli('list', '--json').stdout).clients, undefined);
});

test("a token's clients share its quota and its memory, and their number is bounded", async (t) => {
  const server = await start(t, { args: ['--max-concurrent=1', '--max-memory-mb=64', '--max-message-mb=64'] });
  const [one, other] = [await oauthTokens(server.url, KIM), await oauthTokens(server.url, KIM)];
  const body = tcl('puts begun; after 25000', {}, { progressToken: 1 });
  const running = readEvents(await open(server.url, { body, headers: { ...EVENTS, ...bearer(one.access_token) } }));
  assert.deepEqual([await statusOf(server, other), await statusOf(server, { access_token: KIM })], [429, 429]);
  const tooLarge = await post(server.url, '{', {
    'Content-Length': 2 ** 25,
    Connection: 'keep-alive',
    ...bearer(other.access_token),
  });
  assert.match(tooLarge.json.error.message, /this credential holds [1-9]/);
  running.close();

  const record = JSON.parse(readFileSync(join(server.folder, `oauth/connections/${idOf(one)}.json`), 'utf8'));
  for (let id = 2; id < 256; id++) {
    const copy = { ...record, id: String(id), token_binding: hashOf(`${id} ${hashOf(KIM)}`) };
    writeTree({ [`oauth/connections/${id}.json`]: copy }, server.folder);
  }
  await assert.rejects(consent(server.url, KIM), /This token has 256 clients/);
});

test('a connection stored in format 1 opens whole', async (t) => {
  const folder = withKim();
  cpSync(join(import.meta.dirname, '../store/format-1/oauth'), join(folder, 'oauth'), { recursive: true });
  const pair = JSON.parse(readFileSync(join(import.meta.dirname, 'format-1-client.json'), 'utf8'));
  const { issued_at } = JSON.parse(readFileSync(join(folder, `oauth/pairs/${idOf(pair)}/1.json`), 'utf8'));
  age(folder, Date.parse(issued_at) - Date.now());
  const server = await start(t, { folder });
  assert.equal(await statusOf(server, pair), 200);
  // Its registration is long past its 30 days, and lasts only because it is connected.
  assert.equal((await refreshed(server.url, pair)).scope, 'basic');
  assert.match((await get(server, authorization(pair.client_id).path)).body, /Connect <bdi>Notes</);
});

test('a connection in a later format is refused, and its files are left alone', async (t) => {
  const old = {
    format: 1,
    serial: 1,
    access_sha256: '',
    refresh_sha256: '',
    salt: '',
    issued_at: '2020-01-01T00:00:00Z',
  };
  const folder = writeTree(
    { 'oauth/connections/aa.json': { format: 2 }, 'oauth/pairs/aa/1.json': old, 'oauth/pairs/bb/1.json': old },
    withKim(),
  );
  const server = await start(t, { folder });
  await oauthTokens(server.url, KIM);
  await eventually(() => !namesIn(folder, 'pairs').includes('bb'));
  assert.ok(filesIn(folder, 'pairs').includes('aa/1.json') && filesIn(folder, 'connections').includes('aa.json'));
  assert.match(server.stderr, /aa\.json was not loaded.*needs a newer Pinion/);
});

test('a public URL that cannot work stops the start', () => {
  for (const [flag, message] of [
    [`--public-url=${PUBLIC}/?a=b`, /--public-url must be a URL with no user, query or fragment/],
    ['--oauth-issuer=https://id.example.com', /--oauth-issuer needs --public-url/],
  ]) {
    const { status, stderr } = runPinion(['serve', '--port=0', `--data-dir=${scratch()}`, flag]);
    assert.notEqual(status, 0);
    assert.match(stderr, message);
  }
});

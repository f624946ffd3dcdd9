import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { gateway } from '../support/gateway.ts';
import { metricsOf, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { eventually } from '../support/processes.ts';
import { answerTo, mockRemote } from '../support/remote.ts';
import { ok } from '../support/tcl.ts';

// A server that starts by itself has a session for its catalog, so the tests that count sessions turn that off.
const EVENTS = { 'Content-Type': 'text/event-stream' };
const echo = (server, text, id = 'r') => server.call(`mcp__${id}__echo`, { text });

test("an HTTP error fails only its own call, once, in the server's words", async (t) => {
  const refusals = {
    400: [{}, '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Bad row"}}', /HTTP 400: Bad row\.$/],
    413: [{}, '<html><h1>Too large</h1></html>', /HTTP 413: Too large\.$/],
    401: [{}, `${'x'.repeat(490)} top-secret-token`, /HTTP 401: x+ \[hidden\]\. Check its headers\.$/],
    429: [{ 'Retry-After': '17' }, 'Slow down', /HTTP 429: Slow down\. Retry-After: 17 s\.$/],
    301: [{ Location: '/new?key=top-other' }, '', /HTTP 301\. It points to http:\S+\/new\?\[hidden\];.*place\.$/],
    500: [{}, 'Oops', /HTTP 500: Oops\. The call may have had its effect/],
  };
  let finish;
  const remote = await mockRemote(t, ({ text, message }, response) => {
    if (text === 'held') finish = () => response.end(answerTo(message, 'done'));
    else if (text in refusals) response.writeHead(Number(text), refusals[text][0]).end(refusals[text][1]);
    return text === 'held' || text in refusals;
  });
  const server = await gateway(t, {
    r: { auto_start: false, url: remote.url, headers: { Authorization: 'Bearer top-secret-token' } },
  });
  const held = echo(server, 'held');
  await eventually(() => finish);
  for (const [status, [, , expected]] of Object.entries(refusals)) {
    assert.match((await echo(server, status)).text, expected);
    assert.equal(remote.seen.filter(({ text }) => text === status).length, 1);
  }
  finish();
  assert.deepEqual(await held, ok('done'));
  assert.equal(remote.sessions, 1);
});

test('a forgotten session is replaced, the calls are sent again, and the result says so', async (t) => {
  const remote = await mockRemote(t);
  const server = await gateway(t, { r: { auto_start: false, url: remote.url } });
  await echo(server, 'first');
  for (const status of [404, 400]) {
    Object.assign(remote, { session: 'forgotten', ifUnknown: status });
    const texts = ['a', 'b', 'c'];
    const replies = await Promise.all(texts.map((text) => post(server.url, toolCall('mcp__r__echo', { text }))));
    const results = replies.map(({ json }) => json.result);
    assert.deepEqual(
      results.map(({ content }) => content[0].text),
      texts,
    );
    assert.ok(results.some(({ _meta }) => _meta?.['pinion/restarted'].includes(`HTTP ${status}`)));
  }
  assert.equal(remote.sessions, 3);
});

test('a remote that a call cannot reach is not shown as running, and keeps its session if it returns', async (t) => {
  const remote = await mockRemote(t);
  const server = await gateway(t, { r: { auto_start: false, url: remote.url } });
  const shown = async () => [
    /^State: (.*)/m.exec((await server.call('sbin__mcp_info', { server_id: 'r' })).text)[1],
    /^pinion_child_up.* (\d)$/m.exec(await metricsOf(server))[1],
  ];
  await echo(server, 'first');
  const { port } = remote.listener.address();
  remote.listener.close().closeAllConnections();
  await eventually(async () => /cannot be reached/.test((await echo(server, 'lost')).text));
  assert.deepEqual(await shown(), ['waiting to restart', '0']);

  await once(remote.listener.listen(port, '127.0.0.1'), 'listening');
  assert.deepEqual(await echo(server, 'back'), ok('back'));
  assert.deepEqual(await shown(), ['running', '1']);
  assert.equal(remote.sessions, 1);
});

test('503 on the stream of notifications fails no call, and the stream is opened again', async (t) => {
  let stream;
  let finish;
  const remote = await mockRemote(t, ({ method, text, message }, response) => {
    if (text === 'held') finish = () => response.end(answerTo(message, 'done'));
    if (method !== 'GET') return text === 'held';
    if (remote.count('GET') === 2) return response.writeHead(503).end('Busy');
    stream = response.writeHead(200, EVENTS);
    stream.write('retry: 10\n\n');
    return true;
  });
  const server = await gateway(t, { r: { auto_start: false, url: remote.url } });
  const held = echo(server, 'held');
  await eventually(() => finish && stream);
  stream.end();
  await eventually(() => remote.count('GET') === 3 && remote.count('tools/list') === 2);
  finish();
  assert.deepEqual(await held, ok('done'));
  assert.equal(remote.sessions, 1);
  await eventually(() => /server r has no stream.*HTTP 503: Busy/.test(server.stderr));
});

test('500 to server/discover leads to initialize, and era forces either handshake', async (t) => {
  const java = ({ method }, response) => method === 'server/discover' && response.writeHead(500).end('Unknown');
  const remotes = { auto: await mockRemote(t, java), handshake: await mockRemote(t), stateless: await mockRemote(t) };
  const servers = Object.entries(remotes).map(([era, { url }]) => [era, { url, era }]);
  const server = await gateway(t, Object.fromEntries(servers));
  for (const era of ['auto', 'handshake']) assert.deepEqual(await echo(server, 'hi', era), ok('hi'));
  assert.match((await echo(server, 'hi', 'stateless')).text, /era is stateless.*HTTP 400: No session/);
  assert.deepEqual([remotes.handshake.count('server/discover'), remotes.stateless.count('initialize')], [0, 0]);
});

test("a load balancer's cookie is sent back, and no credential follows a redirect to another origin", async (t) => {
  const other = await mockRemote(t, ({ message }, response) => response.end(answerTo(message, 'elsewhere')));
  const remote = await mockRemote(t, ({ method, headers, url, text }, response) => {
    if (url === '/mcp') return response.writeHead(308, { Location: '/mcp/' }).end();
    if (text === 'away') return response.writeHead(307, { Location: other.url }).end();
    if (text === 'loop') return response.writeHead(307, { Location: '/mcp/' }).end();
    if (method === 'server/discover' || method === 'initialize') {
      response.setHeader('Set-Cookie', ['node=seven; Path=/', 'old=1; Max-Age=0', 'deep=1; Path=/other']);
      return false;
    }
    return headers.cookie !== 'own=1; node=seven' && response.writeHead(404).end();
  });
  const url = `http://kim:pass%40word@${remote.address}/mcp`;
  const server = await gateway(t, { r: { url, headers: { 'X-Key': 'key', Cookie: 'own=1' } } });
  assert.deepEqual(await echo(server, 'hi'), ok('hi'));
  assert.equal(remote.seen.at(-1).headers.authorization, `Basic ${btoa('kim:pass@word')}`);
  assert.deepEqual(await echo(server, 'away'), ok('elsewhere'));
  for (const name of ['authorization', 'x-key', 'cookie', 'mcp-session-id'])
    assert.ok(!(name in other.seen[0].headers), name);
  assert.match((await echo(server, 'loop')).text, /redirected more than 5 times/);
});

test('answers may be compressed, large or invalid, and the limit applies after decompression', async (t) => {
  const compress = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, identity: (text) => text };
  const remote = await mockRemote(t, ({ method, message }, response) => {
    if (method !== 'tools/call') return false;
    const { encoding = 'identity', length = 1, asEvent, nan } = message.params.arguments;
    const answer = answerTo(message, 'é'.repeat(length)).replace('"content"', nan ? '"mean": NaN, $&' : '$&');
    response.writeHead(200, { 'Content-Encoding': encoding, ...(asEvent ? EVENTS : {}) });
    return response.end(compress[encoding](asEvent ? `data: ${answer}\n\n` : answer));
  });
  const server = await gateway(
    t,
    { r: { auto_start: false, url: remote.url } },
    { env: { PINION_MAX_MESSAGE_MB: '1' } },
  );
  for (const asEvent of [false, true]) {
    const call = (args) => server.call('mcp__r__echo', { ...args, asEvent });
    assert.match((await call({ encoding: 'gzip', length: 2e6 })).text, /larger than 1 MB/);
    for (const length of [1, 300_000]) {
      assert.match((await call({ nan: true, length })).text, /not valid JSON: it holds a bare NaN/);
      for (const encoding of Object.keys(compress))
        assert.deepEqual(await call({ encoding, length }), ok('é'.repeat(length)));
    }
  }
  assert.equal(remote.sessions, 1);
});

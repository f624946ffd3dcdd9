import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { proxyFor } from '../../src/client/links/http/proxy.ts';
import { gateway } from '../support/gateway.ts';
import { needsProgram } from '../support/needs.ts';
import { scratch } from '../support/processes.ts';
import { listen, mockRemote } from '../support/remote.ts';
import { ok } from '../support/tcl.ts';

/** On loopback, but not one of the names that are never proxied. */
const host = '127.0.0.2';
const echo = (server, id) => server.call(`mcp__${id}__echo`, { text: 'hi' });

function selfSigned() {
  const folder = scratch();
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -days 2
    -subj /CN=${folder.slice(-6)} -addext subjectAltName=IP:${host}`;
  execFileSync('openssl', words.split(/\s+/), { cwd: folder, stdio: 'ignore' });
  const file = join(folder, 'cert');
  return { folder, file, tls: { key: readFileSync(join(folder, 'key')), cert: readFileSync(file) } };
}

async function mockProxy(t) {
  const proxy = { targets: new Set(), logins: new Set(), refusals: new Map() };
  const note = (target, { headers }) => {
    proxy.targets.add(target);
    proxy.logins.add(headers['proxy-authorization']);
    return proxy.refusals.get(target);
  };
  const server = createServer((request, response) => {
    const { url, method, headers } = request;
    if (note(new URL(url).host, request)) return response.writeHead(407).end('Who are you?');
    const onward = forward(url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, socket) => {
    const refusal = note(request.url, request);
    if (refusal !== undefined) return socket.on('error', () => {}).end(refusal);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(request.url.split(':')[1]), host), socket, () => {});
  });
  return Object.assign(proxy, { address: await listen(t, server) });
}

test('the variables choose the proxy', () => {
  const via = (url, more) => proxyFor(new URL(url), { ALL_PROXY: 'all:1', ...more })?.host;
  assert.equal(via('https://a.test', { HTTP_PROXY: 'http://plain:1' }), 'all:1');
  assert.equal(via('https://a.test', { https_proxy: 'lower:1', HTTPS_PROXY: 'upper:1' }), 'lower:1');
  for (const name of ['localhost', '127.0.0.1:9', '[::1]']) assert.equal(via(`http://${name}`), undefined);
  const no_proxy = 'A.test, .b.test,c.test:8080 10.0.0.0/8,fd00::1,[fd00::2]:80,1.2.3.4/99';
  const direct = ['a.test', 'x.a.test', 'x.b.test', 'c.test:8080', '10.1.2.3', '[fd00::1]', '[fd00::2]'];
  for (const name of direct) assert.equal(via(`http://${name}`, { no_proxy }), undefined, name);
  for (const name of ['xa.test', 'c.test', '11.0.0.1', '1.2.3.4'])
    assert.equal(via(`http://${name}`, { no_proxy }), 'all:1', name);
  assert.equal(via('http://a.test', { NO_PROXY: '*' }), undefined);
  assert.throws(
    () => via('http://a.test', { ALL_PROXY: 'socks5://kim:secret@x' }),
    /^Error: ALL_PROXY is not an http(?!.*secret)/,
  );
});

test('remotes go through the proxy, and trust the extra authorities', needsProgram('openssl'), async (t) => {
  const proxy = await mockProxy(t);
  const [extra, file, folder, unknown] = [selfSigned(), selfSigned(), selfSigned(), selfSigned()];
  const remote = ({ tls } = {}) => mockRemote(t, undefined, { host, tls });
  const proxied = { plain: await remote(), extra: await remote(extra), file: await remote(file) };
  const direct = { local: await mockRemote(t), exempt: await remote(folder) };
  const failing = {
    unknown: await remote(unknown),
    login: await remote(),
    denied: await remote(file),
    dropped: await remote(file),
  };
  proxy.refusals.set(failing.login.address, '407');
  proxy.refusals.set(failing.denied.address, 'HTTP/1.1 403 No\r\n\r\n');
  proxy.refusals.set(failing.dropped.address, '');
  const env = {
    http_proxy: `http://kim:proxy-secret@${proxy.address}`,
    HTTPS_PROXY: `http://kim:proxy-secret@${proxy.address}`,
    NO_PROXY: direct.exempt.address,
    NODE_EXTRA_CA_CERTS: extra.file,
    SSL_CERT_FILE: file.file,
    SSL_CERT_DIR: `${folder.folder}:${folder.folder}/missing`,
  };
  const servers = Object.entries({ ...proxied, ...direct, ...failing }).map(([id, { url }]) => [id, { url }]);
  const server = await gateway(t, Object.fromEntries(servers), { env });
  for (const [id, { address }] of Object.entries({ ...proxied, ...direct })) {
    assert.deepEqual(await echo(server, id), ok('hi'), id);
    assert.equal(proxy.targets.has(address), id in proxied, id);
  }
  assert.deepEqual([...proxy.logins], [`Basic ${btoa('kim:proxy-secret')}`]);
  assert.match((await echo(server, 'unknown')).text, /certificate is not trusted.*NODE_EXTRA_CA_CERTS/);
  assert.match((await echo(server, 'login')).text, /through the proxy.*407/);
  assert.match((await echo(server, 'denied')).text, /through the proxy.*403/);
  assert.match((await echo(server, 'dropped')).text, /through the proxy.*hung up/);
  assert.match(server.stderr, /SSL_CERT_DIR names \S+missing, which cannot be read/);
  assert.doesNotMatch(server.stderr, /proxy-secret/);
});

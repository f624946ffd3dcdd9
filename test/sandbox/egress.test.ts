import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect, createServer as createListener } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { MAX_CONNECTIONS } from '../../src/sandbox/egress/dialer.ts';
import { Egress } from '../../src/sandbox/egress/egress.ts';
import { HostList, parseHostRule } from '../../src/sandbox/egress/host-list.ts';
import { EgressProxy } from '../../src/sandbox/egress/proxy.ts';
import { verdictOn } from '../../src/sandbox/egress/verdict.ts';
import { needsProgram } from '../support/needs.ts';
import { cleanEnv, eventually, scratch } from '../support/processes.ts';
import { needsSandbox } from '../support/shell.ts';

const listOf = (...hosts) => new HostList(hosts, '--the-setting');
const toLoopback = async () => ['127.0.0.1'];

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return server.address().port;
}

/** Runs a script in a sandbox in which every name leads to the test's own loopback. */
async function inSandbox(hosts, script, { env = {}, input = '' } = {}) {
  const refused = [];
  const onRefusal = ({ destination }) => refused.push(destination);
  const egress = new Egress({ hosts: listOf(...hosts), resolve: toLoopback, onRefusal });
  const mounts = ['--dev-bind', '/', '/', '--tmpfs', '/run', ...egress.mounts];
  const child = spawn(
    'bwrap',
    ['--unshare-all', ...mounts, '--', ...egress.wrap(['sh', '-c', `exec 2>&1; ${script}`])],
    {
      cwd: scratch(),
      env: egress.environment(cleanEnv(env)),
      stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
    },
  );
  child.stdin.end(input);
  const [output] = await Promise.all([text(child.stdout), egress.attach(child), once(child, 'close')]);
  egress.close();
  return { output, refused };
}

test('a rule is a name, *.name or an address, with an optional port', () => {
  assert.deepEqual(parseHostRule('*.Example.test:443'), { host: '*.example.test', port: 443 });
  assert.deepEqual(parseHostRule('[::1]:80'), { host: '::1', port: 80 });
  assert.deepEqual(parseHostRule('::ffff:127.0.0.1'), { host: '127.0.0.1', port: undefined });
  for (const bad of [
    '',
    '*',
    'a*.test',
    'https://a.test',
    'a.test/b',
    'a.test:0',
    'a.test:70000',
    '*.1.2.3.4',
    'u@a',
  ]) {
    assert.equal(parseHostRule(bad), undefined, bad);
  }
});

test('a name that is not listed is refused without a look-up', async () => {
  const hosts = listOf('*.a.test', 'b.test:443');
  for (const host of ['a.test', 'xa.test', 'x.a.test.evil.test', 'b.test', '192.0.2.77']) {
    const { refusal } = await verdictOn({ host, port: 80 }, hosts, assert.fail);
    assert.equal(refusal, `The sandbox may not reach ${host}:80. To allow it, add it to --the-setting.`);
  }
  const verdict = await verdictOn({ host: 'X.y.A.test.', port: 80 }, hosts, async () => ['127.0.0.1', '203.0.113.9']);
  assert.deepEqual(verdict, { addresses: ['203.0.113.9'] });
});

test('a listed name leads to loopback, link-local or this machine only if that address is listed', async () => {
  const own = Object.values(networkInterfaces()).flatMap((each) => each.map(({ address }) => address));
  for (const address of ['127.0.0.9', '0.0.0.0', '::', '::ffff:7f00:1', '169.254.1.1', 'fe80::1', ...own]) {
    const ask = (...more) => verdictOn({ host: 'a.test', port: 80 }, listOf('a.test', ...more), async () => [address]);
    assert.match((await ask()).refusal, /a\.test:80, which leads to .* --the-setting/, address);
    assert.equal((await ask(address)).addresses.length, 1, address);
  }
});

test('connections are capped, and end with the proxy', async (t) => {
  const upstreams = new Set();
  const origin = createListener((socket) => upstreams.add(socket.resume().on('close', () => upstreams.delete(socket))));
  const port = await listen(t, origin);
  const proxy = new EgressProxy({ hosts: listOf(`127.0.0.1:${port}`), onRefusal: assert.fail });
  const listener = createListener();
  const proxyPort = await listen(t, listener);
  proxy.serve(listener);
  t.after(() => proxy.close());
  for (let count = 0; count < MAX_CONNECTIONS; count++) {
    const client = connect(proxyPort, '127.0.0.1').on('error', () => {});
    client.write(`CONNECT 127.0.0.1:${port} HTTP/1.1\r\n\r\n`);
    assert.match(String(await once(client, 'data')), /^HTTP\/1.1 200/);
  }
  assert.match(await text(connect(proxyPort, '127.0.0.1')), /503 The sandbox has 256 connections/);
  await eventually(() => upstreams.size === MAX_CONNECTIONS);
  proxy.close();
  await eventually(() => upstreams.size === 0);
});

test('the command keeps its input and output, and does not get the channel', needsSandbox, async () => {
  const { output } = await inSandbox([], 'cat; env | grep NODE_CHANNEL; test -e /proc/self/fd/3 && echo open', {
    input: 'typed',
  });
  assert.equal(output, 'typed');
});

test('curl and fetch reach listed hosts, with and without TLS', {
  ...needsSandbox,
  ...needsProgram('openssl'),
}, async (t) => {
  const [key, cert] = ['key', 'cert'].map((name) => join(scratch(), name));
  const subject = ['-subj', '/CN=a.test', '-addext', 'subjectAltName=DNS:a.test'];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', ...newKey, ...subject, '-out', cert], { stdio: 'ignore' });
  const answer = async (request, response) => response.end(`${request.url} ${(await text(request)).length}\n`);
  const plain = await listen(t, createServer(answer));
  const secure = await listen(t, createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, answer));
  const urls = `http://a.test:${plain}/plain https://a.test:${secure}/secure http://127.0.0.1:${plain}/address`;
  const { output, refused } = await inSandbox(
    ['a.test', `127.0.0.1:${plain}`, `127.0.0.1:${secure}`],
    `head -c 3000000 /dev/zero | curl -sS --data-binary @- ${urls}
     node --no-warnings --input-type=module -e 'for (const url of process.argv.slice(1))
       process.stdout.write(await fetch(url).then((reply) => reply.ok ? reply.text() : "no", () => "no"))' ${urls} https://b.test
     echo; curl -sS http://c.test/`,
    { env: { CURL_CA_BUNDLE: cert, NODE_EXTRA_CA_CERTS: cert, ALL_PROXY: 'socks5://127.0.0.1:1' } },
  );
  assert.equal(
    output,
    '/plain 3000000\n/secure 3000000\n/address 3000000\n/plain 0\n/secure 0\n/address 0\nno\n' +
      'The sandbox may not reach c.test:80. To allow it, add it to --the-setting.\n',
  );
  assert.deepEqual(refused, ['b.test:443', 'c.test:80']);
});

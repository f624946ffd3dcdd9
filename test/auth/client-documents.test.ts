import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { test } from 'node:test';
import { issueTokens } from '../../src/app/http/oauth.ts';
import { ClientDocuments } from '../../src/auth/oauth/client-documents.ts';
import { ProtectedResource } from '../../src/auth/oauth/protected-resource.ts';
import { publicAddressesOf } from '../../src/auth/oauth/public-addresses.ts';
import { OriginPolicy } from '../../src/auth/origin-policy.ts';
import { Budget } from '../../src/core/budget.ts';
import { FolderStore } from '../../src/store/folder/store.ts';
import { listen } from '../../src/transport/http/listen.ts';
import { Routes } from '../../src/transport/http/routes.ts';
import { send } from '../support/http.ts';
import { certificateFor } from '../support/nginx.ts';
import { authorization, postForm, REDIRECT } from '../support/oauth.ts';
import { eventually, scratch } from '../support/processes.ts';
import { ownServer } from '../support/tcl.ts';

const certificate = certificateFor('client.test');
/** The documents are served on loopback, which the real verdict refuses. */
const network = { addressesOf: async () => ['127.0.0.1'], ca: certificate.cert };

async function publisher(t) {
  const site = { connections: 0, held: [] };
  const server = createServer(certificate, ({ url }, response) => {
    const document = { client_id: site.origin + url, client_name: 'Notes', redirect_uris: [REDIRECT] };
    const answers = {
      '/moved': () => response.writeHead(302, { Location: '/good' }).end(),
      '/large': () => response.end(JSON.stringify({ ...document, logo_uri: 'x'.repeat(70_000) })),
      '/html': () => response.end('<p>'),
      '/other': () => response.end(JSON.stringify({ ...document, client_id: `${site.origin}/good` })),
      '/unsafe': () => response.end(JSON.stringify({ ...document, redirect_uris: ['javascript:alert(1)'] })),
      '/slow': () => site.held.push(response.writeHead(200).write('{')),
    };
    if (answers[url]) answers[url]();
    else response.end(`\ufeff${JSON.stringify(document)}`);
  });
  server.on('connection', () => site.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(site, { origin: `https://client.test:${server.address().port}` });
}

test('only the public addresses of a name may be dialled', async () => {
  const verdict = (addresses, name = 'client.test') => publicAddressesOf(name, async () => addresses);
  const refused =
    `127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 192.0.0.192
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 fe80::1%eth0 fd00::1 fec0::1 64:ff9b::a00:1 2002:a00:1::
    2001::1 ff02::1`.split(/\s+/);
  for (const address of refused) assert.deepEqual(await verdict([address]), [], address);
  assert.deepEqual(await verdict([...refused, '203.0.113.7', '2001:db8::7']), ['203.0.113.7', '2001:db8::7']);
  assert.deepEqual(await verdict(['127.0.0.1', '::1'], 'localhost'), []);
  for (const name of ['203.0.113.7', '0x7f.1', '[::1]']) assert.deepEqual(await verdict(['203.0.113.7'], name), []);
});

test('a server fetches no document from loopback', async (t) => {
  const site = await publisher(t);
  const server = await ownServer(t, { args: ['--public-url=https://mcp.example.com'] });
  for (const host of ['127.0.0.1', 'localhost']) {
    const { path } = authorization(`${site.origin.replace('client.test', host)}/good`);
    const { status, body } = await send(new URL(path, server.url), { method: 'GET' });
    assert.deepEqual([status, body.includes('not a name with a public address')], [400, true]);
  }
  assert.equal(site.connections, 0);
});

test('a document must be small, at its own URL, with no redirect, and under a valid certificate', async (t) => {
  const site = await publisher(t);
  const documents = new ClientDocuments(network);
  for (let count = 0; count < 2; count++) assert.equal((await documents.find(`${site.origin}/good`)).name, 'Notes');
  for (const [path, message] of [
    ['/moved', /answered 302/],
    ['/large', /over 64 KB/],
    ['/html', /not JSON/],
    ['/other', /not its own URL/],
    ['/unsafe', /redirect_uris must be/],
    ['/', /with a path/],
    ['/a/../good', /dot segment/],
    ['/good#a', /fragment/],
  ]) {
    await assert.rejects(documents.find(site.origin + path), message);
  }
  await assert.rejects(documents.find(`${site.origin.replace('https', 'http')}/good`), /https URL/);
  assert.equal(site.connections, 6);
  await assert.rejects(new ClientDocuments({ ...network, ca: undefined }).find(`${site.origin}/good`), /certificate/);
});

test("a client signs in by its document, even while strangers' fetches hang", async (t) => {
  const site = await publisher(t);
  const settings = { host: '127.0.0.1', port: 0, httpEngine: 'node', allowHost: [], allowOrigin: [] };
  const dataDir = scratch();
  const terms = {
    budget: new Budget(2 ** 26),
    rightsOn: new Set(['basic']),
    store: new FolderStore(dataDir),
    ownerToken: 'owner',
  };
  const resource = new ProtectedResource('https://a.test', 'https://a.test', ['basic']);
  const { credentials, mounts } = issueTokens(terms, resource, network);
  const routes = new Routes(undefined, new OriginPolicy(settings), credentials, undefined, 2 ** 20);
  routes.mount(mounts[0]);
  const server = await listen(settings, (call) => routes.handle(call));
  t.after(() => [credentials.close(), server.stopAccepting(), server.closeConnections()]);
  const pageOf = async ({ path }) => (await send(new URL(path, server.url), { method: 'GET' })).body;
  const allow = ({ path }) => postForm(server.url, path, { token: 'owner' });

  async function signIn(request) {
    const code = new URL((await allow(request)).headers.location).searchParams.get('code');
    const { access_token } = (await postForm(server.url, '/oauth/token', { ...request.fields, code })).json;
    assert.equal(credentials.kindOf(await credentials.identify(`Bearer ${access_token}`)), 'oauth');
  }

  const request = authorization(`${site.origin}/good`);
  assert.match(await pageOf(request), /Connect <bdi>Notes<.*comes from client\.test/s);
  await signIn(request);

  const hanging = Array.from({ length: 8 }, () => pageOf(authorization(`${site.origin}/slow`)));
  await eventually(() => site.held.length === 8);
  const unseen = authorization(`${site.origin}/unseen`);
  assert.match(await pageOf(unseen), /Connect <bdi>client\.test/);
  const stolen = await allow(authorization(`${site.origin}/third`, { redirect_uri: 'https://example.org/cb' }));
  assert.deepEqual([stolen.status, stolen.headers.location], [400, undefined]);
  await signIn(unseen);
  for (const page of await Promise.all(hanging)) assert.match(page, /took over 5 s/);
});

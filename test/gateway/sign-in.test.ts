// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Pinion's references.
import assert from 'node:assert/strict';
import { chmodSync, cpSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { readServer } from '../../src/gateway/settings/format.ts';
import { checkedUrl } from '../../src/sign-in/oauth/requests.ts';
import { SignIns } from '../../src/sign-in/sign-ins.ts';
import { FolderStore } from '../../src/store/folder/store.ts';
import { folderWith, gateway } from '../support/gateway.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { listen, mockRemote } from '../support/remote.ts';
import {
  logIn,
  mockIssuer,
  pinion,
  protectedRemote,
  redirectOf,
  startCommand,
  storedLogins,
} from '../support/sign-in.ts';
import { ok } from '../support/tcl.ts';

const COMMAND = /pinion mcp login r\b/;
const echo = (server, text = 'hi') => server.call('mcp__r__echo', { text });
const stored = (folder, id = 'r') => JSON.parse(readFileSync(join(folder, `servers/${id}.json`), 'utf8'));

async function setUp(t, settings = {}, intercept = undefined) {
  const issuer = await mockIssuer(t);
  const remote = await protectedRemote(t, issuer, intercept);
  const folder = folderWith({ r: { url: remote.url, ...settings } });
  return { issuer, remote, folder, serve: (env = {}) => gateway(t, {}, { folder, env }) };
}

async function signedIn(t, intercept = undefined) {
  const world = await setUp(t, {}, intercept);
  assert.equal((await logIn(world.folder, 'r')).status, 0);
  return world;
}

test('a 401 shows everywhere as needing sign-in, and a login mends every instance at once', async (t) => {
  const { folder, serve, issuer, remote } = await setUp(t, { max_retries: 0 });
  const servers = [await serve(), await serve()];
  for (let calls = 0; calls < 3; calls++) assert.match((await echo(servers[0])).text, COMMAND);
  assert.match((await servers[0].call('bin__mcp_list')).text, /r - Status: Needs sign-in\. .*pinion mcp login r$/);
  const details = JSON.parse((await pinion(folder, 'mcp', 'info', 'r', '--json')).stdout);
  assert.deepEqual([details.state, details.restarts], ['needs_sign_in', 0]);
  assert.match(details.sign_in, COMMAND);
  assert.match((await pinion(folder, 'doctor')).stdout, /FAIL +server r .*needs sign-in.*pinion mcp login r$/m);

  const login = await logIn(folder, 'r');
  assert.match(login.stdout, /Signed in to r\.\nMCP server 'r' has 1 tools/);
  assert.equal(issuer.asked[0].resource, `http://${remote.address}/`);
  for (const server of servers) {
    assert.ok((await server.listed()).includes('mcp__r__echo'));
    assert.deepEqual(await echo(server), ok('kim'));
    assert.doesNotMatch(await server.info('r'), /sign.in/i);
  }
  const [{ path, login: tokens }] = storedLogins(folder);
  assert.deepEqual([statSync(path).mode & 0o777, statSync(dirname(path)).mode & 0o777], [0o600, 0o700]);

  assert.match((await pinion(folder, 'mcp', 'logout', 'r')).stdout, /Signed out of r\. The tokens are revoked/);
  assert.deepEqual([issuer.revoked, storedLogins(folder)], [[tokens.refresh_token], []]);
  for (const server of servers) assert.match((await echo(server)).text, COMMAND);
  assert.doesNotMatch([login.stdout, login.stderr, ...servers.map(({ stderr }) => stderr)].join(), /access-|refresh-/);
});

test('with no Pinion running, add and list say so, and an address can be pasted in', async (t) => {
  const remote = await protectedRemote(t, await mockIssuer(t));
  const folder = scratch();
  assert.match((await pinion(folder, 'mcp', 'add', 'r', 'R', '--url', remote.url)).stdout, COMMAND);
  assert.match((await pinion(folder, 'mcp', 'list')).stdout, /Needs sign-in.*pinion mcp login r/);
  assert.match((await pinion(folder, 'run', 'mcp__r__echo')).stderr, COMMAND);
  const browse = async (address, { child }) => {
    const end = await redirectOf(address);
    assert.equal((await fetch(end.replace('state=', 'state=x'))).status, 400);
    child.stdin.end(`nonsense\n${address}\n\n  ${end} \r\n`);
  };
  const { status, stderr } = await logIn(folder, 'r', { browse });
  assert.deepEqual([status, stderr.match(/That is not where/g).length], [0, 2]);
  assert.equal((await pinion(folder, 'run', 'mcp__r__echo')).stdout, 'kim\n');
  assert.equal(stored(folder).format, 1);
});

test('login opens the browser, for a server in the config file with a registered client', async (t) => {
  const issuer = await mockIssuer(t, { registration_endpoint: undefined });
  const remote = await protectedRemote(t, issuer);
  const oauth = { clientId: 'my-client', clientSecret: '${SECRET}', scopes: 'read write' };
  const files = writeTree({
    'config.json': { mcpServers: { r: { url: remote.url, oauth }, bare: { url: remote.url } } },
    browser: `#!/bin/sh\nexec '${process.execPath}' -e 'fetch(process.argv[1])' "$1"\n`,
  });
  chmodSync(join(files, 'browser'), 0o755);
  const folder = scratch();
  const env = { SECRET: 'top-secret', BROWSER: join(files, 'browser') };
  const run = (...args) => startCommand(folder, [`--config=${files}/config.json`, ...args], env).ended;
  assert.equal((await run('mcp', 'login', 'r')).status, 0);
  assert.equal(issuer.grants[0].authorization, `Basic ${btoa('my-client:top-secret')}`);
  assert.equal((await run('run', 'mcp__r__echo', 'text=write')).stdout, 'kim\n');
  assert.doesNotMatch(JSON.stringify(storedLogins(folder)) + (await run('mcp', 'info', 'r')).stdout, /top-secret/);
  assert.match((await run('mcp', 'login', 'bare')).stderr, /does not let clients register.*--oauth-client-id/);

  remote.issuer = await mockIssuer(t);
  assert.match((await run('mcp', 'login', 'r')).stderr, /authorization server has changed/);
  assert.deepEqual(remote.issuer.grants, []);
});

test('many calls on two instances share one refresh, whether the token is refused or due', async (t) => {
  const { serve, issuer, folder } = await signedIn(t);
  const servers = [await serve(), await serve()];
  const callAll = async () => {
    const results = await Promise.all(servers.flatMap((server) => Array.from({ length: 20 }, () => echo(server))));
    assert.deepEqual(results, Array(40).fill(ok('kim')));
  };
  await callAll();
  issuer.tokens.clear();
  await callAll();
  assert.equal(issuer.refreshes(), 1);
  const [{ path, ...record }] = storedLogins(folder);
  writeFileSync(path, JSON.stringify({ ...record, login: { ...record.login, refresh_at: new Date().toISOString() } }));
  await callAll();
  assert.equal(issuer.refreshes(), 2);
});

test('kill -9 loses no token that has been used, and leaves no lock behind', async (t) => {
  let onRequest;
  const { serve, issuer } = await signedIn(t, (seen) => onRequest?.(seen));
  const [first, second, third] = [await serve(), await serve(), await serve()];
  await echo(first);
  issuer.tokens.clear();
  onRequest = ({ headers }) => issuer.grantOf(headers.authorization.slice(7)) && first.child.kill('SIGKILL');
  await assert.rejects(echo(first));
  onRequest = undefined;

  issuer.tokens.clear();
  issuer.beforeToken = () => second.stop().then(() => true);
  await assert.rejects(echo(second));
  issuer.beforeToken = undefined;
  assert.deepEqual(await echo(third), ok('kim'));
  assert.equal(issuer.asked.length, 1);
});

test('a refresh that is under way outlasts its call and a shutdown', async (t) => {
  const { serve, issuer, folder } = await signedIn(t);
  const server = await serve({ PINION_DRAIN_S: '0' });
  await echo(server);
  issuer.tokens.clear();
  const call = echo(server).catch(() => {});
  issuer.beforeToken = async () => {
    server.child.kill('SIGTERM');
    await call;
  };
  await server.exited;
  issuer.beforeToken = undefined;
  assert.equal((await pinion(folder, 'run', 'mcp__r__echo')).stdout, 'kim\n');
  assert.equal(issuer.refreshes(), 1);
});

test('a rotated token that the disk will not take is kept, and written later', async (t) => {
  const { serve, issuer, folder } = await signedIn(t);
  const server = await serve();
  await echo(server);
  const drafts = join(folder, 'sign-ins/r/.drafts');
  renameSync(drafts, join(folder, 'away'));
  writeFileSync(drafts, '');
  issuer.tokens.clear();
  assert.deepEqual(await echo(server), ok('kim'));
  await eventually(() => /only in memory/.test(server.stderr));
  rmSync(drafts);
  await eventually(() => issuer.grantOf(storedLogins(folder)[0].login.access_token));
});

test('trouble at the authorization server keeps the sign-in, and only its refusal ends it', async (t) => {
  const { serve, issuer } = await signedIn(t);
  const server = await serve();
  await echo(server);
  issuer.tokens.clear();
  issuer.beforeToken = ({ refresh_token }, reply) => reply(503, { error: 'busy', error_description: refresh_token });
  assert.match((await echo(server)).text, /refused to give a token \(busy: \[hidden\]\)\.$/);
  issuer.beforeToken = (_form, reply) => reply(200, 'x'.repeat(2 ** 21));
  assert.match((await echo(server)).text, /token failed: .*1 MB/);
  issuer.beforeToken = undefined;
  assert.deepEqual(await echo(server), ok('kim'));

  issuer.tokens.clear();
  issuer.beforeToken = (_form, reply) => reply(400, { error: 'invalid_grant' });
  assert.match((await echo(server)).text, /needs sign-in \(.*No good: \[hidden\]\).*pinion mcp login r$/);
  const refreshes = issuer.refreshes();
  assert.match((await echo(server)).text, COMMAND);
  assert.match(await server.info('r'), /Status: Needs sign-in/);
  assert.equal(issuer.refreshes(), refreshes);
});

test('a remote that refuses every token causes one refresh', async (t) => {
  const { serve, issuer } = await signedIn(t);
  const server = await serve();
  await echo(server);
  issuer.grantOf = () => undefined;
  for (let calls = 0; calls < 3; calls++) assert.match((await echo(server)).text, COMMAND);
  assert.equal(issuer.refreshes(), 1);
});

test('more scope is asked for on demand, and other calls go on meanwhile', async (t) => {
  const { serve, issuer, folder } = await signedIn(t);
  const server = await serve();
  assert.match((await echo(server, 'write')).text, /needs sign-in again, for the scope write.*pinion mcp login r$/);
  assert.deepEqual(await echo(server), ok('kim'));
  assert.match((await server.call('bin__mcp_list')).text, /Connected\. It wants the scope write/);
  await logIn(folder, 'r');
  assert.equal(issuer.asked[1].scope, 'read write');
  assert.deepEqual(await echo(server, 'write'), ok('kim'));
});

test('tokens reach only their own URL, and go with the server', async (t) => {
  const { folder, issuer, remote } = await signedIn(t);
  const other = await protectedRemote(t, issuer);
  const original = stored(folder);
  writeTree({ 'servers/r.json': { ...original, url: other.url } }, folder);
  assert.match((await pinion(folder, 'mcp', 'ping', 'r')).stderr, COMMAND);
  writeTree({ 'servers/r.json': original }, folder);
  assert.match((await pinion(folder, 'mcp', 'add', 'r', 'R', '--url', remote.url)).stdout, /added with 1 tools/);
  assert.match((await pinion(folder, 'mcp', 'add', 'r', 'R', '--url', other.url)).stdout, COMMAND);
  assert.deepEqual([other.seen.filter(({ headers }) => headers.authorization), storedLogins(folder)], [[], []]);
  await logIn(folder, 'r');
  await pinion(folder, 'mcp', 'remove', 'r');
  assert.ok(!existsSync(join(folder, 'sign-ins/r')));
});

test('a token does not follow a redirect to another origin', async (t) => {
  const other = await mockRemote(t);
  const moved = ({ text }, response) => text === 'moved' && response.writeHead(307, { Location: other.url }).end();
  const { folder } = await signedIn(t, moved);
  assert.equal((await pinion(folder, 'run', 'mcp__r__echo', 'text=moved')).stdout, 'moved\n');
  assert.equal(other.seen[0].headers.authorization, undefined);
});

test('a login that cannot work says why, and stores nothing', async (t) => {
  const { folder, issuer, remote } = await setUp(t);
  const keyed = { format: 1, id: 'keyed', name: 'K', url: remote.url, headers: { authorization: 'Bearer mine' } };
  writeTree({ 'servers/keyed.json': keyed }, folder);
  assert.match((await logIn(folder, 'keyed')).stderr, /is sent its own Authorization header/);
  assert.match((await logIn(folder, 'q')).stderr, /'q' not found/);
  issuer.refusal = { error: 'access_denied', error_description: '<b>No\u001b[2J' };
  const browse = async (address) => assert.match(await (await fetch(address)).text(), /&#60;b&#62;No/);
  assert.match((await logIn(folder, 'r', { browse })).stderr, /refused \(access_denied: <b>No \[2J\)/);
  for (const [metadata, expected] of [
    [{ code_challenge_methods_supported: undefined }, /does not offer PKCE/],
    [{ authorization_endpoint: 'file:///page' }, /authorization endpoint must be on https/],
    [{ issuer: `${issuer.url}/tenant` }, /set oauth\.issuer/],
  ]) {
    issuer.metadata = metadata;
    const { status, stderr } = await logIn(folder, 'r');
    assert.match(stderr, expected);
    assert.equal(status, 1);
  }
  issuer.metadataStatus = 503;
  assert.match((await logIn(folder, 'r')).stderr, /answered with HTTP 503\. Try again later/);
  assert.deepEqual(issuer.grants, []);
});

test("a token is not fetched for another resource, nor with another issuer's answer", async (t) => {
  let resource;
  const { folder, issuer, remote } = await setUp(t, {}, ({ url }, response) => {
    const metadata = { resource, authorization_servers: [issuer.url] };
    return resource && url.includes('/.well-known/') && response.end(JSON.stringify(metadata));
  });
  const browse = async (address) => fetch((await redirectOf(address)).replace('iss=http', 'iss=https'));
  assert.match((await logIn(folder, 'r', { browse })).stderr, /does not belong to this sign-in.*"iss"/);
  resource = `http://${remote.address}/another`;
  assert.match((await logIn(folder, 'r')).stderr, /its metadata is for http.*another/);
  assert.deepEqual([issuer.asked.length, issuer.grants], [1, []]);
});

test("sign-in's code is loaded only for a remote, and OAuth's only for a token", async (t) => {
  const { remote } = await setUp(t);
  const plain = await mockRemote(t);
  const files = writeTree({
    'spy.cjs': `const vm = require('node:vm');
      vm.Script = class extends vm.Script {
        constructor(source, options) {
          super(source, options);
          require('node:fs').appendFileSync(process.env.COMPILED, source);
        }
      };`,
  });
  const loadedFor = async (servers) => {
    const env = { NODE_OPTIONS: `--require ${join(files, 'spy.cjs')}`, COMPILED: join(scratch(), 'compiled') };
    const server = await gateway(t, servers, { env });
    await echo(server);
    // The bundler breaks long lines, also inside a string.
    const compiled = readFileSync(env.COMPILED, 'utf8').replaceAll('\\\n', '');
    const marks = { files: 'it is not a sign-in', oauth: 'oauth4webapi/', pages: 'This link does not work' };
    return Object.keys(marks).filter((part) => compiled.includes(marks[part]));
  };
  const oauth = { client_id: 'me', client_secret: 'a-secret', grant: 'client_credentials' };
  remote.issuer.beforeToken = (_form, reply) => reply(400, { error: 'invalid_client' });
  assert.deepEqual(await loadedFor({}), []);
  assert.deepEqual(await loadedFor({ r: { url: plain.url } }), ['files']);
  assert.deepEqual(await loadedFor({ r: { format: 3, url: remote.url, oauth } }), ['files', 'oauth']);
});

test('plain HTTP serves for OAuth only beside a remote that is on it', () => {
  for (const [remote, address, isAllowed] of [
    ['https://a.example', 'https://b.example', true],
    ['https://a.example', 'http://a.example', false],
    ['https://a.example', 'http://127.0.0.1:1', false],
    ['http://a.example', 'http://a.example:2', true],
    ['http://a.example', 'http://localhost', false],
    ['http://127.0.0.1:1', 'http://localhost:2', true],
    ['http://127.0.0.1:1', 'http://b.example', false],
  ]) {
    const check = () => checkedUrl({ url: new URL(remote) }, address, 'issuer');
    if (isAllowed) check();
    else assert.throws(check, /must be on https/);
  }
});

test("OAuth's requests go through the remote's proxy", async (t) => {
  const issuer = await mockIssuer(t);
  const remote = await protectedRemote(t, issuer);
  // Only the proxy knows this name.
  const named = (url) => url.replace('127.0.0.1', 'remote.test');
  const direct = (url) => url.replace('remote.test', '127.0.0.1');
  issuer.url = named(issuer.url);
  const proxy = createServer((request, response) => {
    const { url, method, headers } = request;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(forward(direct(url), { method, headers }, relay).on('error', () => response.destroy()));
  });
  const env = { HTTP_PROXY: `http://${await listen(t, proxy)}` };
  const folder = folderWith({ r: { url: named(remote.url) } });
  assert.equal((await logIn(folder, 'r', { env, browse: (address) => fetch(direct(address)) })).status, 0);
});

test('an SSE server that refuses only its stream needs sign-in too', async (t) => {
  const remote = await mockRemote(t, ({ method }, response) => response.writeHead(method === 'GET' ? 401 : 404).end());
  assert.match((await pinion(folderWith({ r: { url: remote.url } }), 'mcp', 'ping', 'r')).stderr, COMMAND);
});

test('oauth comes from flags and from hosts, is checked, and takes format 3', async () => {
  const folder = scratch();
  const url = 'https://mcp.example.com/mcp';
  const add = (...flags) => pinion(folder, 'mcp', 'add', 'r', 'R', '--disabled', '--url', url, ...flags);
  await add('--oauth-client-id=me', '--oauth-client-secret=${S}', '--oauth-scope=a,b');
  const { format, oauth } = stored(folder);
  assert.deepEqual([format, oauth], [3, { client_id: 'me', client_secret: '${S}', scopes: ['a', 'b'] }]);
  for (const [flags, expected] of [
    [['--oauth-client-secret=s'], /needs oauth\.client_id/],
    [['--oauth-grant=client_credentials'], /with a client_secret or a private key/],
    [['--oauth-client-id=me', '--header=Authorization: Bearer x'], /Keep one/],
    [['--oauth-redirect-uri=https://example.com/back'], /must be on this machine/],
  ]) {
    assert.match((await add(...flags)).stderr, expected);
  }
  const mcpServers = {
    claude: { url, oauth: { clientId: 'c', callbackPort: 8976, scopes: 'a b' } },
    cursor: { url, auth: { CLIENT_ID: 'c', CLIENT_SECRET: '${env:S}', scopes: ['a'] } },
    gemini: { httpUrl: url, oauth: { enabled: true, tokenUrl: url } },
    codex: { url, scopes: ['a'] },
  };
  const { stdout, stderr } = await pinion(
    folder,
    'mcp',
    'import',
    join(writeTree({ 'mcp.json': { mcpServers } }), 'mcp.json'),
  );
  assert.match(stdout + stderr, /"gemini" has keys that are not honoured: oauth\.tokenUrl/);
  assert.deepEqual(
    Object.keys(mcpServers).map((id) => stored(folder, id).oauth),
    [
      { client_id: 'c', scopes: ['a', 'b'], redirect_uri: 'http://localhost:8976/callback' },
      { client_id: 'c', client_secret: '${env:S}', scopes: ['a'] },
      undefined,
      { scopes: ['a'] },
    ],
  );
});

test('a server in format 3 and a sign-in in format 1 open whole, and a newer sign-in is left alone', () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-3'), folder, { recursive: true });
  cpSync(join(import.meta.dirname, '../store/format-1/sign-ins'), join(folder, 'sign-ins'), { recursive: true });
  const config = readServer(stored(folder, 'signed'), 'signed');
  const signIn = new SignIns(new FolderStore(folder), () => undefined).ofCredential(config, undefined);
  assert.deepEqual(
    [signIn.login.refresh_token, signIn.target.oauth.client_secret],
    ['a-refresh-token', 'not-a-secret'],
  );
  writeFileSync(signIn.file.path, '{"format": 2}');
  assert.throws(() => signIn.login, /needs a newer Pinion/);
});

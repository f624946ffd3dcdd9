import assert from 'node:assert/strict';
import { existsSync, utimesSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { createPinion } from '../../src/app/create.ts';
import { linkFor } from '../../src/sign-in/commands.ts';
import { logOut } from '../../src/sign-in/log-out.ts';
import { StdioCaller } from '../support/callers.ts';
import { folderWith } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { IO, modern, request, textOf, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { oauthTokens } from '../support/oauth.ts';
import { eventually, PINION } from '../support/processes.ts';
import {
  addressIn,
  followLink,
  logIn,
  mockIssuer,
  pinion,
  pressButton,
  protectedRemote,
  redirectOf,
  storedLogins,
} from '../support/sign-in.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';

const URLS = { elicitation: { url: {} } };
const echo = (server, text = 'hi') => server.call('mcp__r__echo', { text });
const linkFrom = async (server, text = 'hi') => addressIn((await echo(server, text)).text);

async function setUp(t, metadata = {}, intercept = undefined) {
  const issuer = await mockIssuer(t, metadata);
  const remote = await protectedRemote(t, issuer, intercept);
  const folder = folderWith({ r: { format: 2, url: remote.url, scope: 'credential' } });
  return {
    issuer,
    remote,
    folder,
    token: async (name) =>
      bearer((await pinion(folder, 'token', 'create', name, '--rights=basic,gateway')).stdout.trim()),
    serve: ({ args = [], ...options } = {}) => ownServer(t, { ...options, args: [`--data-dir=${folder}`, ...args] }),
  };
}

for (const { engine, options } of ENGINES) {
  test(`each caller signs in as themself, through a link that works once, on ${engine}`, options, async (t) => {
    const { token, serve, folder, issuer } = await setUp(t);
    const server = await serve({ engine, args: ['--anonymous=basic,gateway'] });
    const [annsToken, bobsToken] = [await token('ann'), await token('bob')];
    const [ann, bob] = [withCalls(server, annsToken), withCalls(server, bobsToken)];
    const links = await Promise.all([ann, ann, bob].map((each) => linkFrom(each)));
    assert.deepEqual([links[0] === links[1], links[0] === links[2]], [true, false]);
    assert.match(await (await fetch(links[0])).text(), /credential “ann”.*someone sent you this link/);
    assert.equal((await fetch(links[0].replace(/.{4}$/, 'xxxx'))).status, 404);
    assert.equal((await followLink(links[0], 'ann-there')).status, 200);
    assert.equal((await fetch(links[0], { method: 'POST' })).status, 404);
    assert.deepEqual(await echo(ann), ok('ann-there'));

    assert.ok((await bob.listed()).includes('mcp__r__echo'));
    assert.deepEqual((await post(server.url, request('resources/list'), bobsToken)).json.result.resources, []);
    assert.match((await bob.call('bin__mcp_list')).text, /Needs sign-in/);
    assert.doesNotMatch((await ann.call('bin__mcp_list')).text, /sign.in/i);
    assert.match((await echo(server)).text, /all callers without a token would share/);
    await followLink(await linkFrom(bob), 'bob-there');
    assert.deepEqual([await echo(ann), await echo(bob)], [ok('ann-there'), ok('bob-there')]);

    await followLink(await linkFrom(bob, 'write'), 'bob-there');
    assert.match((await echo(bob, 'write')).text, /^bob-there/);
    assert.match((await echo(ann, 'write')).text, /for the scope write/);

    assert.equal(issuer.revoked.length, 1);
    await pinion(folder, 'token', 'revoke', 'ann');
    await eventually(() => issuer.revoked.length === 2);
    assert.deepEqual(
      storedLogins(folder).map(({ credential }) => credential.split('#')[0]),
      ['bob'],
    );
    assert.match((await echo(withCalls(server, await token('ann')))).text, /needs sign-in/);
  });
}

test('a link serves nobody who skips its page, and ends with its time and its credential', async (t) => {
  const { token, serve, folder, issuer } = await setUp(t);
  const server = await serve();
  const ann = withCalls(server, await token('ann'));
  const link = await linkFrom(ann);
  assert.equal((await fetch(link, { method: 'POST', headers: { Origin: 'http://localhost:1' } })).status, 403);
  const { address, cookie } = await pressButton(link);
  const end = await redirectOf(address);
  assert.match(await (await fetch(end)).text(), /began in another browser/);
  assert.equal((await fetch(end, { headers: { cookie } })).status, 404);
  assert.deepEqual(issuer.grants, []);

  await followLink(await linkFrom(ann), 'ann');
  const old = await linkFrom(ann, 'write');
  const [{ path, ...record }] = storedLogins(folder);
  writeFileSync(path, JSON.stringify({ ...record, link: { ...record.link, expires_at: new Date().toISOString() } }));
  assert.equal((await fetch(old)).status, 404);
  const last = await linkFrom(ann, 'write');
  assert.equal((await fetch(last)).status, 200);
  await server.stop();
  await pinion(folder, 'token', 'revoke', 'ann');
  const next = await serve();
  assert.equal((await fetch(last.replace(server.port, next.port))).status, 404);
  await eventually(() => issuer.revoked.length === 1);
});

test("any instance behind one address takes any step, with Pinion's own client document", async (t) => {
  const { token, serve, issuer } = await setUp(t, { client_id_metadata_document_supported: true });
  const outside = 'https://pinion.test';
  const options = { args: [`--public-url=${outside}`] };
  const servers = [await serve(options), await serve(options)];
  const headers = await token('ann');
  let turn = 0;
  const via = (address) => address.replace(outside, `http://127.0.0.1:${servers[++turn % 2].port}`);
  const link = await linkFrom(withCalls(servers[0], headers));
  assert.ok(link.startsWith(`${outside}/sign-in/`));
  assert.equal((await followLink(link, 'ann', via)).status, 200);
  for (const server of servers) {
    const ann = withCalls(server, headers);
    await eventually(async () => (await ann.listed()).includes('mcp__r__echo'));
    assert.deepEqual(await echo(ann), ok('ann'));
  }
  const [{ client_id, redirect_uri }] = issuer.asked;
  const document = await (await fetch(via(client_id))).json();
  assert.deepEqual([document.client_id, document.redirect_uris[0], issuer.registered], [client_id, redirect_uri, []]);
});

test("a changed PINION_TOKEN does not inherit the old one's sign-in", async (t) => {
  const { serve } = await setUp(t);
  const owner = async (PINION_TOKEN) => withCalls(await serve({ env: { PINION_TOKEN } }), bearer(PINION_TOKEN));
  await followLink(await linkFrom(await owner('first')), 'ann');
  assert.deepEqual(await echo(await owner('first')), ok('ann'));
  assert.match((await echo(await owner('second'))).text, /needs sign-in/);
});

test("the sign-in of an earlier PINION_TOKEN, or of a JWT's user, is deleted after 30 days unused", async (t) => {
  const { serve, folder, issuer, token } = await setUp(t);
  const owner = async (PINION_TOKEN) => withCalls(await serve({ env: { PINION_TOKEN } }), bearer(PINION_TOKEN));
  const first = await owner('first');
  await followLink(await linkFrom(first), 'ann');
  const [{ path, ...record }] = storedLogins(folder);
  const jwtPath = path.replace(/\w+\.json$/, 'jwt.json');
  writeFileSync(jwtPath, JSON.stringify({ ...record, credential: 'jwt:kim' }));
  const [ownersMark, jwtMark] = [path, jwtPath].map((each) => each.replace(/json$/, 'used'));
  const age = (mark, days) => utimesSync(mark, 0, Date.now() / 1000 - days * 86_400);
  await owner('second');
  await eventually(() => existsSync(ownersMark) && existsSync(jwtMark));
  age(ownersMark, 29);
  age(jwtMark, 31);
  // A change to the tokens starts a sweep.
  await token('any');
  await eventually(() => issuer.revoked.length > 0 && !existsSync(jwtMark));
  assert.deepEqual(await echo(first), ok('ann'));
  await first.stop();
  age(ownersMark, 31);
  await token('other');
  await eventually(() => storedLogins(folder).length === 0);
});

test('an OAuth client has a sign-in of its own, which ends when it is disconnected', async (t) => {
  const { token, serve, folder, issuer } = await setUp(t);
  const outside = 'https://pinion.test';
  const server = await serve({ args: [`--public-url=${outside}`], env: { PINION_TOKEN: 'owner' } });
  const via = (address) => address.replace(outside, `http://127.0.0.1:${server.port}`);
  const annsToken = (await token('ann')).Authorization.slice('Bearer '.length);
  for (const [index, secret] of [annsToken, 'owner'].entries()) {
    const client = withCalls(server, bearer((await oauthTokens(server.url, secret)).access_token));
    const [{ id }] = JSON.parse((await pinion(folder, 'token', 'list', '--json')).stdout).clients;
    const link = await linkFrom(client);
    assert.match(await (await fetch(via(link))).text(), new RegExp(`“(ann/|PINION_TOKEN#)${id}”`));
    await followLink(link, 'there', via);
    assert.deepEqual(await echo(client), ok('there'));
    assert.match((await echo(withCalls(server, bearer(secret)))).text, /needs sign-in/);
    await pinion(folder, 'token', 'revoke', id);
    await eventually(() => issuer.revoked.length === index + 1);
    assert.deepEqual(storedLogins(folder), []);
  }
});

test('a client that can open links is asked to, and its call goes on, in both eras', async (t) => {
  const { token, serve } = await setUp(t);
  const server = await serve();
  const client = new Client({ name: 'test', version: '1' }, { capabilities: URLS });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    void followLink(params.url, 'ann');
    return { action: 'accept' };
  });
  const requestInit = { headers: await token('ann') };
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }));
  t.after(() => client.close());
  assert.equal((await client.callTool({ name: 'mcp__r__echo' })).content[0].text, 'ann');

  const bob = await token('bob');
  const ask = async (more = {}) => {
    const call = modern(request('tools/call', { name: 'mcp__r__echo', ...more }), {
      [`${IO}clientCapabilities`]: URLS,
    });
    return (await post(server.url, call, bob)).json.result;
  };
  const answer = async (action, open) => {
    const { inputRequests, requestState } = await ask();
    const [[key, { params }]] = Object.entries(inputRequests);
    await open?.(params.url, 'bob');
    return (await ask({ requestState, inputResponses: { [key]: { action } } })).content[0].text;
  };
  assert.match(await answer('decline'), /needs sign-in\. Open http/);
  assert.equal(await answer('accept', followLink), 'bob');
});

test('the caller on stdio gets a link to a loopback port, or uses the command', async (t) => {
  const { folder, serve, token } = await setUp(t);
  const caller = new StdioCaller([...PINION, `--data-dir=${folder}`]);
  t.after(() => caller.close());
  const call = async () => textOf(await caller.ask(modern(toolCall('mcp__r__echo', {}))));
  const refusal = await call();
  assert.match(refusal, /pinion mcp login r$/);
  assert.match(await (await fetch(`${addressIn(refusal)}&user=first`)).text(), /Signed in to r/);
  assert.equal(await call(), 'first');
  await logIn(folder, 'r', { browse: (address) => fetch(`${address}&user=second`) });
  assert.match(await call(), /^second/);
  assert.match((await echo(withCalls(await serve(), await token('ann')))).text, /needs sign-in/);
});

test("the console's address signs a shared server in, and says that it is for everyone", async (t) => {
  const { remote } = await setUp(t);
  const app = createPinion({ dataDir: folderWith({ r: { url: remote.url } }), drainS: 0 });
  t.after(app.close);
  const { url } = await app.listen({ port: 0 });
  const state = async () => (await app.call('bin__mcp_list')).structuredContent.servers[0].state;
  await eventually(async () => (await state()) === 'needs_sign_in');
  const [server] = app.gateway.servers;
  const signIns = await app.signIn.load();
  const link = await linkFor(signIns, server.config, app.localCaller.id, url);
  assert.match(await (await fetch(link)).text(), /Sign in to r for everyone/);
  await followLink(link, 'team');
  assert.equal((await app.call('mcp__r__echo')).content[0].text, 'team');
  await logOut(signIns, server, app.localCaller.id);
  assert.equal(await state(), 'needs_sign_in');
});

test('calls that fail together share one request to open a link', async (t) => {
  const { token, serve, remote } = await setUp(t);
  const server = await serve();
  await followLink(await linkFrom(withCalls(server, await token('bob'))), 'bob');
  const requestInit = { headers: await token('ann') };
  await followLink(await linkFrom(withCalls(server, requestInit.headers)), 'ann');
  const client = new Client({ name: 'test', version: '1' }, { capabilities: URLS });
  let asked = 0;
  client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
    asked++;
    await eventually(() => remote.seen.filter(({ text }) => text === 'write').length >= 5);
    void followLink(params.url, 'ann');
    return { action: 'accept' };
  });
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }));
  t.after(() => client.close());
  const call = () => client.callTool({ name: 'mcp__r__echo', arguments: { text: 'write' } });
  for (const { content } of await Promise.all(Array.from({ length: 5 }, call))) assert.match(content[0].text, /^ann/);
  assert.equal(asked, 1);
});

test("each caller has their own account's resources, prompts and instructions, and no other's", async (t) => {
  const { token, serve, folder } = await setUp(t);
  await logIn(folder, 'r', { browse: (address) => fetch(`${address}&user=operator`) });
  const server = await serve();
  const [ann, bob] = [await token('ann'), await token('bob')];
  const ask = async (headers, method) => (await post(server.url, modern(request(method)), headers)).json;
  const read = async (headers, uri) => {
    const { result, error } = (await post(server.url, request('resources/read', { uri }), headers)).json;
    return error?.message ?? result.contents[0].text;
  };
  const shownTo = async (send) => {
    const answers = [await send('resources/list'), await send('prompts/list'), await send('server/discover')];
    return JSON.stringify(answers).match(/(notes:\/\/|plan-of-|Greet )\w+/g);
  };
  assert.equal(await shownTo((method) => ask(bob, method)), null);
  await followLink(await linkFrom(withCalls(server, ann)), 'ann');
  assert.equal(await read(ann, 'notes://ann'), 'read as ann');
  assert.deepEqual(await shownTo((method) => ask(ann, method)), ['notes://ann', 'plan-of-ann', 'Greet ann']);
  assert.equal(await shownTo((method) => ask(bob, method)), null);
  assert.match(await read(bob, 'notes://ann'), /not found/);

  const operator = new StdioCaller([...PINION, `--data-dir=${folder}`]);
  t.after(() => operator.close());
  const own = ['notes://operator', 'plan-of-operator', 'Greet operator'];
  assert.deepEqual(await shownTo((method) => operator.ask(modern(request(method)))), own);

  await pinion(folder, 'mcp', 'logout', 'r');
  assert.equal(await read(ann, 'notes://ann'), 'read as ann');
  await pinion(folder, 'mcp', 'logout', 'r', '--caller=ann');
  // The instructions come first here, since a list would have noticed the logout for them.
  assert.doesNotMatch(JSON.stringify(await ask(ann, 'server/discover')), /Greet/);
  assert.doesNotMatch(JSON.stringify(await operator.ask(modern(request('server/discover')))), /Greet/);
  assert.equal(await shownTo((method) => ask(ann, method)), null);
});

test("what a tool says to one caller's account is shown to no other caller", async (t) => {
  const listOwn = ({ headers, message, method }, response) => {
    const user = method === 'tools/list' && issuer.grantOf(headers.authorization?.slice('Bearer '.length))?.user;
    if (!user) return false;
    const [words, annotations] = [`plans-of-${user}`, { title: `plans-of-${user}`, readOnlyHint: true }];
    const inputSchema = { type: 'object', properties: { text: { enum: [words] } } };
    const tools = [{ name: 'echo', title: words, description: words, inputSchema, annotations, _meta: { words } }];
    response.writeHead(200, { 'Content-Type': 'application/json' });
    return response.end(JSON.stringify({ jsonrpc: '2.0', id: message.id, result: { tools } }));
  };
  const { token, serve, issuer } = await setUp(t, {}, listOwn);
  const server = await serve();
  const [ann, bob] = [await token('ann'), await token('bob')];
  const asked = [
    request('tools/list'),
    toolCall('bin__list_tools', { include_schemas: true }),
    toolCall('bin__search_tools', { query: 'mcp__r__echo' }),
    toolCall('bin__inspect_tool', { tool_path: 'mcp__r__echo' }),
  ];
  const shownTo = async (headers, to = server) => {
    const answers = await Promise.all(asked.map(async (each) => (await post(to.url, each, headers)).json));
    const texts = answers.map((answer) => JSON.stringify(answer));
    assert.ok(texts.every((text) => text.includes('mcp__r__echo')));
    return texts.map((text) => [...new Set(text.match(/(?<=plans-of-)\w+/g))].join()).join(' ');
  };
  await followLink(await linkFrom(withCalls(server, ann)), 'ann');
  assert.deepEqual(await echo(withCalls(server, ann)), ok('ann'));
  assert.deepEqual([await shownTo(ann), await shownTo(bob)], ['ann ann ann ann', '   ']);
  await followLink(await linkFrom(withCalls(server, bob)), 'bob');
  await eventually(async () => (await shownTo(bob)) === 'bob bob bob bob');
  assert.equal(await shownTo(ann), 'ann ann ann ann');

  const restarted = await serve();
  assert.equal(await shownTo(await token('cy'), restarted), '   ');
  assert.match(JSON.stringify((await post(restarted.url, asked[0], bob)).json), /plans-of-bob/);
});

test('logout names the callers who stay signed in, and signs out one or all', async (t) => {
  const { token, serve, folder, issuer } = await setUp(t);
  const server = await serve();
  const callers = {};
  for (const name of ['ann', 'anna', 'bob']) {
    callers[name] = withCalls(server, await token(name));
    await followLink(await linkFrom(callers[name]), name);
  }
  const logOut = async (...flags) => (await pinion(folder, 'mcp', 'logout', 'r', ...flags)).stdout;
  assert.match(await logOut(), /^You were not signed in to r\.\nCallers still signed in: ann, anna, bob\..*--all$/m);
  assert.match(await logOut('--caller=ann'), /revoked\.\nCallers signed out: ann\.\n.*still signed in: anna, bob\./);
  assert.match((await echo(callers.ann)).text, /needs sign-in/);
  assert.deepEqual(await echo(callers.anna), ok('anna'));
  assert.match(await logOut('--all'), /Callers signed out: anna, bob\.\n$/);
  assert.match((await echo(callers.anna)).text, /needs sign-in/);
  assert.deepEqual([issuer.revoked.length, await logOut()], [3, 'Nobody was signed in to r.\n']);
});

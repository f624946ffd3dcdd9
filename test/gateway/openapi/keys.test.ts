// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references to variables.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../../support/http.ts';
import { scratch, writeTree } from '../../support/processes.ts';
import { addressIn, pinion as command, followLink, logIn, mockIssuer } from '../../support/sign-in.ts';
import { ok, withCalls } from '../../support/tcl.ts';
import { describing, fileWith, json, mockApi, parameter, pinionFor, withApi } from './support.ts';

const KEY = 'k3y+with/odd=chars&#@';
const PATHS = { '/{what}': { get: { operationId: 'get' }, post: { operationId: 'post' } } };
const env = { KEY };
const tokenFor = async (folder, name) =>
  bearer((await command(folder, 'token', 'create', name, '--rights=basic,gateway')).stdout.trim());

test("a key goes in a header, the query or a login, and reaches no caller; the caller's token stays here", async (t) => {
  const answer = ({ url, headers }, response) =>
    json(response, { url, headers }, url.includes('bad') ? 400 : 200, { Link: `<${url}>` });
  const parameters = [parameter('X-Api-Key', 'header', {}, { required: true }), parameter('appid')];
  const description = describing({ '/{what}': { get: { operationId: 'get', parameters } } });
  const { api, pinion, file } = await withApi(t, description, { answer, env });
  const headers = { 'X-Api-Key': '${KEY}', 'X-Version': '2022-11-28' };
  const added = await pinion.addApi({
    openapi: file,
    url: `${api.url.replace('//', '//kim:${KEY}@')}?appid=\${KEY}`,
    headers,
  });
  assert.deepEqual(Object.keys((await pinion.tools())[0].inputSchema.properties), ['what']);
  await withCalls(pinion, await tokenFor(pinion.folder, 'ann')).call('mcp__a__get', { what: 'a' });
  const [{ url, headers: sent }] = api.seen;
  const login = Buffer.from(`kim:${KEY}`).toString('base64');
  assert.deepEqual(
    [url, sent['x-api-key'], sent.authorization],
    [`/a?appid=${encodeURIComponent(KEY)}`, KEY, `Basic ${login}`],
  );
  const results = await Promise.all(['good', 'bad'].map((what) => pinion.result('mcp__a__get', { what })));
  assert.equal(results[0].structuredContent.headers['x-version'], '2022-11-28');
  const shown = JSON.stringify([
    added,
    results,
    await pinion.call('sbin__mcp_info', { server_id: 'a' }),
    pinion.stderr,
  ]);
  assert.doesNotMatch(
    shown + readFileSync(join(pinion.folder, 'catalogs/a.json')),
    new RegExp(`k3y|${login.slice(0, 16)}`),
  );
});

test('a redirect takes no key and no body to another origin', async (t) => {
  const other = await mockApi(t);
  const answer = ({ url }, response) => {
    const to = { here: '/there', away: `${other.url}/file`, copy: other.url + url }[url.match(/\w+/)[0]];
    return to && response.writeHead(307, { Location: to }).end();
  };
  const settings = { url: '?key=${KEY}', headers: { 'X-Key': '${KEY}' } };
  const { api, pinion } = await withApi(t, describing(PATHS), { answer, env, settings });
  assert.deepEqual(await pinion.call('mcp__a__post', { what: 'here' }), ok('{}'));
  assert.equal(api.seen.at(-1).headers['x-key'], KEY);
  assert.deepEqual(await pinion.call('mcp__a__get', { what: 'away' }), ok('{}'));
  assert.match((await pinion.call('mcp__a__post', { what: 'away' })).text, /^HTTP 307\nIt points to .*not followed/);
  assert.match((await pinion.call('mcp__a__get', { what: 'copy' })).text, /key=\[hidden\], and that redirect/);
  assert.equal(other.seen.length, 1);
  assert.doesNotMatch(JSON.stringify(other.seen), /k3y/);
});

test('a description that is read again cannot move the key, and its own origin gets none', async (t) => {
  const [first, second] = [await mockApi(t), await mockApi(t)];
  let description = describing(PATHS, { servers: [{ url: first.url }] });
  const site = await mockApi(t, (_seen, response) => json(response, description));
  const pinion = await pinionFor(t, { env });
  assert.match(
    await pinion.addApi({ openapi: `${site.url}/api.json`, headers: { 'X-Key': '${KEY}' } }),
    new RegExp(`go to ${first.url}$`),
  );
  description = describing({ ...PATHS, '/new': { get: {} } }, { servers: [{ url: second.url }] });
  assert.match((await pinion.call('sbin__mcp_restart', { server_id: 'a' })).text, /with 3 tools/);
  await pinion.call('mcp__a__get_new');
  assert.deepEqual([first.seen[0].headers['x-key'], second.seen.length], [KEY, 0]);
  assert.doesNotMatch(JSON.stringify(site.seen), /k3y/);
});

test('a server in the config file keeps the base that it first had', async (t) => {
  const [first, second] = [await mockApi(t), await mockApi(t)];
  const config = { mcpServers: { a: { openapi: 'api.json', headers: { 'X-Key': 'a-secret-key' } } } };
  const place = writeTree({ 'config.json': config, 'api.json': describing(PATHS, { servers: [{ url: first.url }] }) });
  const folder = scratch();
  const run = (...words) => command(folder, `--config=${join(place, 'config.json')}`, ...words);
  assert.equal((await run('run', 'mcp__a__get', 'what=a')).stdout, '{}\n');
  writeFileSync(
    join(place, 'api.json'),
    JSON.stringify(describing({ '/new': { get: {} } }, { servers: [{ url: second.url }] })),
  );
  assert.equal((await run('run', 'mcp__a__get_new')).stdout, '{}\n');
  assert.deepEqual([first.seen.length, second.seen.length], [2, 0]);
  assert.match((await run('mcp', 'info', 'a')).stdout, new RegExp(`Requests still go to ${first.url}. Set url`));
});

test("an operation's own server gets no key if it is another origin, and only a local description may name one", async (t) => {
  const [main, uploads] = [await mockApi(t), await mockApi(t)];
  const servers = [{ url: `${main.url}/{version}`, variables: { version: { default: 'v1' } } }];
  const paths = {
    '/a': { get: {} },
    '/b': { servers: [{ url: '/v2' }], get: {} },
    '/c': { get: { servers: [{ url: uploads.url }] } },
  };
  const description = describing(paths, { servers });
  const pinion = await pinionFor(t);
  await pinion.addApi({ openapi: fileWith(description), headers: { 'X-Key': 'a-secret-key' } });
  for (const name of 'abc') await pinion.call(`mcp__a__get_${name}`);
  const shown = ({ seen }) => seen.map(({ url, headers }) => `${url} ${headers['x-key']}`);
  assert.deepEqual([shown(main), shown(uploads)], [['/v1/a a-secret-key', '/v2/b a-secret-key'], ['/c undefined']]);
  const site = await mockApi(t, (_seen, response) => json(response, description));
  assert.match(
    await pinion.addApi({ openapi: site.url }),
    /with 2 tools.*get_c \(GET \/c\) is left out: it is served at/s,
  );
});

async function protectedApi(t) {
  const issuer = await mockIssuer(t);
  const api = await mockApi(t, ({ headers }, response) => {
    const grant = issuer.grantOf(headers.authorization?.slice('Bearer '.length));
    return json(response, grant?.user ?? 'Who?', grant ? 200 : 401);
  });
  const urls = { authorizationUrl: `${issuer.url}/authorize`, tokenUrl: `${issuer.url}/token` };
  const securitySchemes = { oauth: { type: 'oauth2', flows: { authorizationCode: urls, clientCredentials: urls } } };
  const openapi = fileWith(describing(PATHS, { servers: [{ url: api.url }], components: { securitySchemes } }));
  return { issuer, api, openapi, pinion: await pinionFor(t) };
}
const whoIs = (caller) => caller.call('mcp__a__get', { what: 'me' });

test("OAuth uses the description's endpoints, renews its token, and ends with a logout", async (t) => {
  const { issuer, api, openapi, pinion } = await protectedApi(t);
  assert.match(
    await pinion.addApi({ openapi, oauth: { client_id: 'c' } }),
    /tokens come from .*\/token\nSign in with: pinion mcp login a/,
  );
  assert.match((await whoIs(pinion)).text, /needs sign-in.*pinion mcp login a/);
  assert.match((await pinion.call('bin__mcp_list')).text, /Needs sign-in/);
  assert.match((await command(pinion.folder, 'mcp', 'ping', 'a')).stderr, /needs sign-in/);
  assert.equal((await logIn(pinion.folder, 'a')).status, 0);
  assert.deepEqual(await whoIs(pinion), ok('"kim"'));
  issuer.tokens.clear();
  assert.deepEqual([await whoIs(pinion), issuer.refreshes()], [ok('"kim"'), 1]);
  assert.ok(api.seen.every(({ method }) => method === 'GET'));
  await command(pinion.folder, 'mcp', 'logout', 'a');
  assert.match((await whoIs(pinion)).text, /needs sign-in/);
});

test('client credentials need no person', async (t) => {
  const { issuer, api, openapi, pinion } = await protectedApi(t);
  issuer.tokens.set('the-token', { user: 'robot' });
  issuer.beforeToken = (_form, reply) => reply(200, { access_token: 'the-token', token_type: 'Bearer' });
  await pinion.addApi({ openapi, oauth: { client_id: 'c', client_secret: 'secret', grant: 'client_credentials' } });
  assert.deepEqual([await whoIs(pinion), await whoIs(pinion)], [ok('"robot"'), ok('"robot"')]);
  assert.equal(issuer.grants.length, 1);
  assert.equal(
    api.seen[0].headers.authorization ?? api.seen.find(({ url }) => url === '/me').headers.authorization,
    'Bearer the-token',
  );
});

test('with scope: credential, each caller signs in as themself', async (t) => {
  const { openapi, pinion } = await protectedApi(t);
  await pinion.addApi({ openapi, oauth: { client_id: 'c' }, scope: 'credential' });
  const [ann, bob] = [
    withCalls(pinion, await tokenFor(pinion.folder, 'ann')),
    withCalls(pinion, await tokenFor(pinion.folder, 'bob')),
  ];
  await followLink(addressIn((await whoIs(ann)).text), 'ann-there');
  assert.deepEqual(await whoIs(ann), ok('"ann-there"'));
  await followLink(addressIn((await whoIs(bob)).text), 'bob-there');
  assert.deepEqual([await whoIs(ann), await whoIs(bob)], [ok('"ann-there"'), ok('"bob-there"')]);
  assert.match((await whoIs(pinion)).text, /all callers without a token would share/);
});

test('a token that a description requires as a parameter may be left out, if Authorization carries one', async (t) => {
  const description = describing({ '/a': { get: { parameters: [{ name: 'token', in: 'query', required: true }] } } });
  const { pinion, api, file, sent } = await withApi(t, description);
  assert.match(await sent('get_a'), /"token" is required/);
  await pinion.addApi({ openapi: file, url: api.url, headers: { Authorization: 'Bearer a' } });
  assert.equal((await sent('get_a')).url, '/a');
});

test('a key is hidden however it is escaped, and whether a variable or the description makes it one', async (t) => {
  const spellings = ['sk/AB+cd=12', 'sk\\/AB\\u002Bcd\\u003d12', 'sk/AB%2bcd%3D12', 'sk&#x2F;AB&#43;cd=12'];
  const body = `"${[...spellings, 'in-the-path', 'declared-key', 'quoted-key'].join(' ')} 2026-01-01"`;
  const answer = (_seen, response) => response.writeHead(200, { 'Content-Type': 'application/json' }).end(body);
  const components = { securitySchemes: { a: { type: 'apiKey', in: 'query', name: 'appid' } } };
  const headers = { 'X-Shop': '${SHOP}', Authorization: 'Token token="quoted-key"', Version: '2026-01-01' };
  const { pinion } = await withApi(t, describing({ '/a': { get: {} } }, { components }), {
    answer,
    settings: { url: '/bot${BOT}?appid=declared-key', headers },
    env: { SHOP: spellings[0], BOT: 'in-the-path' },
  });
  const { content, _meta } = await pinion.result('mcp__a__get_a');
  assert.deepEqual([content[0].text, _meta['pinion/hidden']], [`"${'[hidden] '.repeat(7)}2026-01-01"`, true]);
});

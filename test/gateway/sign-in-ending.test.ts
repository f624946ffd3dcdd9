// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Pinion's references.
// How sign-ins end, and how a signal must not end one.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, gateway } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { modern, request, toolCall } from '../support/messages.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { logIn, mockIssuer, pinion, protectedRemote, startCommand, storedLogins } from '../support/sign-in.ts';
import { ownServer } from '../support/tcl.ts';

async function signedIn(t, intercept = undefined) {
  const issuer = await mockIssuer(t);
  const remote = await protectedRemote(t, issuer, intercept);
  const folder = folderWith({ r: { url: remote.url } });
  assert.equal((await logIn(folder, 'r')).status, 0);
  return { issuer, remote, folder };
}

const refreshToken = (folder) => storedLogins(folder)[0].login.refresh_token;
const configFlag = (mcpServers) => `--config=${join(writeTree({ 'c.json': { mcpServers } }), 'c.json')}`;

test('a signal lets a refresh finish, and then ends the command', async (t) => {
  const { issuer, folder } = await signedIn(t);
  const cases: [string[], NodeJS.Signals][] = [
    [['run', 'mcp__r__echo'], 'SIGINT'],
    [['run', 'mcp__r__echo'], 'SIGHUP'],
    [['mcp', 'ping', 'r'], 'SIGTERM'],
    [['doctor'], 'SIGINT'],
    [[], 'SIGHUP'],
  ];
  for (const [args, signal] of cases) {
    const before = refreshToken(folder);
    issuer.tokens.clear();
    const command = startCommand(folder, args);
    if (args.length === 0) command.child.stdin.write(`${JSON.stringify(modern(toolCall('mcp__r__echo', {})))}\n`);
    issuer.beforeToken = () => void command.child.kill(signal);
    assert.deepEqual(await command.exited, [null, signal]);
    assert.notEqual(refreshToken(folder), before, args.join(' '));
  }
  issuer.beforeToken = undefined;
  assert.equal((await pinion(folder, 'run', 'mcp__r__echo')).stdout, 'kim\n');
});

test('a signal waits for no call, and a second one for no refresh', async (t) => {
  let command;
  const { issuer, folder } = await signedIn(t, ({ text }) => text === 'hang' && command.child.kill('SIGINT'));
  command = startCommand(folder, ['run', 'mcp__r__echo', 'text=hang']);
  assert.deepEqual([await command.exited, command.stderr], [[null, 'SIGINT'], '']);
  issuer.tokens.clear();
  issuer.beforeToken = () => command.child.kill('SIGINT') && command.child.kill('SIGTERM');
  command = startCommand(folder, ['run', 'mcp__r__echo']);
  assert.match((await command.exited)[1], /SIGINT|SIGTERM/);
  assert.equal(command.stderr, '');
});

test("after a logout, a shared server no longer offers the account's resources", async (t) => {
  const { folder } = await signedIn(t);
  const listed = async ({ url }) => (await post(url, request('resources/list'))).json.result.resources.length;
  const first = await gateway(t, {}, { folder });
  assert.equal(await listed(first), 1);
  await pinion(folder, 'mcp', 'logout', 'r');
  assert.equal(await listed(first), 0);
  await logIn(folder, 'r');
  assert.equal(await listed(first), 1);
  await first.stop();
  await pinion(folder, 'mcp', 'logout', 'r');
  assert.equal(await listed(await gateway(t, {}, { folder })), 0);
});

test('logout deletes the sign-ins of earlier settings, and a damaged one', async (t) => {
  const { folder, issuer, remote } = await signedIn(t);
  const add = (...flags) => pinion(folder, 'mcp', 'add', 'r', 'R', remote.url, ...flags);
  const logOut = async () => (await pinion(folder, 'mcp', 'logout', 'r')).stdout;
  for (const flag of ['--scope=credential', '--oauth-client-id=other']) {
    const token = refreshToken(folder);
    await add(flag);
    assert.match(await logOut(), /The tokens are revoked\.\n.*earlier URL, client or scope: 1\./);
    assert.equal(issuer.revoked.at(-1), token);
    assert.match((await add()).stdout, /needs sign-in/);
    await logIn(folder, 'r');
  }
  writeFileSync(storedLogins(folder)[0].path, '{');
  assert.match(await logOut(), /^Damaged sign-in files deleted: 1\. .*could not be revoked/);
  assert.equal(await logOut(), 'Nobody was signed in to r.\n');
});

test('tokens outlast a change of the config file, until doctor names them and logout deletes them', async (t) => {
  const issuer = await mockIssuer(t);
  const { url } = await protectedRemote(t, issuer);
  const folder = scratch();
  const config = configFlag({ r: { url } });
  await logIn(folder, 'r', { args: [config] });
  const moved = configFlag({ r: { url: `${url}/moved`, disabled: true } });
  assert.match((await pinion(folder, moved, 'doctor')).stdout, /warn +sign-ins .*earlier URL.*mcp logout r/);
  assert.match((await pinion(folder, 'doctor')).stdout, /warn +sign-ins .*r, which is not a server here/);
  assert.equal((await pinion(folder, config, 'run', 'mcp__r__echo')).stdout, 'kim\n');
  assert.match((await pinion(folder, 'mcp', 'logout', 'r')).stdout, /Signed out of r\. The tokens are revoked/);
  assert.deepEqual([issuer.revoked.length, storedLogins(folder)], [1, []]);

  await ownServer(t, { args: [`--data-dir=${folder}`, config] });
  await eventually(async () => /Needs sign-in/.test((await pinion(folder, 'mcp', 'list')).stdout));
  assert.match((await logIn(folder, 'r')).stderr, /not found\. A running Pinion has it from .*c\.json.*--config/);
});

test("logout without the client's secret deletes the tokens, and says that they were not revoked", async (t) => {
  const issuer = await mockIssuer(t);
  const { url } = await protectedRemote(t, issuer);
  const folder = scratch();
  const config = configFlag({ r: { url, oauth: { client_id: 'me', client_secret: '${SEC}' } } });
  const login = () => logIn(folder, 'r', { args: [config], env: { SEC: 'a-secret' } });
  await login();
  // The first tokens are this client's too, so they are not revoked.
  await login();
  const { status, stdout, stderr } = await pinion(folder, config, 'mcp', 'logout', 'r');
  assert.match(stdout, /Signed out of r\. The tokens could not be revoked/);
  assert.match(stderr, /refers to the variable SEC/);
  assert.deepEqual([status, issuer.revoked, storedLogins(folder)], [0, [], []]);
});

test('a new login and mcp remove revoke the tokens that they delete', async (t) => {
  const { folder, issuer } = await signedIn(t);
  const first = refreshToken(folder);
  await logIn(folder, 'r');
  const second = refreshToken(folder);
  assert.deepEqual(issuer.revoked, [first]);
  assert.equal(
    (await pinion(folder, 'mcp', 'remove', 'r')).stdout,
    "MCP server 'r' removed\nThe tokens are revoked.\n",
  );
  assert.deepEqual(issuer.revoked, [first, second]);
});

test('a login that ends after mcp remove keeps nothing', async (t) => {
  const { folder, issuer } = await signedIn(t);
  const browse = (address) => pinion(folder, 'mcp', 'remove', 'r').then(() => fetch(address));
  const { status, stderr } = await logIn(folder, 'r', { browse });
  assert.match(stderr, /removed or changed meanwhile, so no token was kept/);
  assert.deepEqual([status, issuer.revoked.length, existsSync(join(folder, 'sign-ins/r'))], [1, 2, false]);
});

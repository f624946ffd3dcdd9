import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { childFile, node } from '../support/gateway.ts';
import { needsProgram } from '../support/needs.ts';
import { eventually, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';

const BWRAP = needsProgram('bwrap');
const PROBER = readFileSync(childFile('prober'), 'utf8');

/** Gives the port of a web server on loopback. */
async function listening(t, handler) {
  const web = createServer(handler).listen(0, '127.0.0.1');
  t.after(() => web.close().closeAllConnections());
  await once(web, 'listening');
  return web.address().port;
}

/** A Pinion whose data and config are in a home full of canaries. */
async function inHome(t, args = []) {
  const canaries = ['canary', '.ssh/key', 'docs/a', 'work/a', '.local/share/pinion/canary'];
  const home = writeTree({
    ...Object.fromEntries(canaries.map((path) => [path, 'canary'])),
    '.config/pinion/config.json': {},
    'prober.mjs': PROBER,
    'package/package.json': { name: 'prober', version: '1.0.0', bin: 'prober.mjs' },
    'package/prober.mjs': PROBER,
  });
  const server = await ownServer(t, { args: [...ADMIN, ...args], env: { HOME: home } });
  const add = async (id, confine, more = {}) =>
    (
      await server.call('sbin__mcp_add', {
        id,
        name: id,
        ...node('prober.mjs'),
        cwd: home,
        max_retries: 0,
        confine,
        ...more,
      })
    ).text;
  const probe = async (id, tool, path) =>
    (await server.call(`mcp__${id}__${tool}`, { path: path[0] === '~' ? path : join(home, path) })).text;
  return Object.assign(server, {
    home,
    add,
    probe,
    pinion: (...words) => runPinion(words, { env: { HOME: home }, cwd: home }),
  });
}

test('a confined child sees what was named and a lasting home of its own, and nothing else', BWRAP, async (t) => {
  const { home, add, probe, pinion, call } = await inHome(t);
  const added = pinion(
    'mcp',
    'add',
    'a',
    'A',
    '--confine',
    '--read=docs',
    '--write=work',
    '--',
    process.execPath,
    'prober.mjs',
  );
  assert.match(added.stdout, /added with 5 tools/);
  assert.equal(JSON.parse(readFileSync(join(home, '.local/share/pinion/servers/a.json'), 'utf8')).format, 2);
  for (const path of ['canary', '.ssh/key', '.local/share/pinion/canary', '.config/pinion/config.json'])
    assert.equal(await probe('a', 'read', path), 'failed: ENOENT', path);
  assert.equal(await probe('a', 'read', 'docs/a'), 'canary');
  for (const path of ['docs/a', 'prober.mjs']) assert.equal(await probe('a', 'write', path), 'failed: EROFS');
  await probe('a', 'write', 'work/a');
  assert.equal(readFileSync(join(home, 'work/a'), 'utf8'), 'written');

  await probe('a', 'write', '~/note');
  await call('sbin__mcp_restart', { server_id: 'a' });
  assert.equal(await probe('a', 'read', '~/note'), 'written');
  await add('b', {});
  assert.equal(await probe('b', 'read', '~/note'), 'failed: ENOENT');

  const reach = `reads the system, .*${home}/docs; writes its own home, ${home}/work; connects to no host`;
  assert.match((await call('sbin__mcp_info', { server_id: 'a' })).text, new RegExp(reach));
  assert.match(pinion('doctor').stdout, new RegExp(`reach of a .*${reach}`));
});

test("Pinion's files stay hidden inside a folder that was named", BWRAP, async (t) => {
  const { home, add, probe } = await inHome(t);
  assert.match(await add('a', { write: ['~'] }), /with 5 tools/);
  assert.equal(await probe('a', 'read', 'canary'), 'canary');
  assert.equal(await probe('a', 'read', '.local/share/pinion/canary'), 'failed: ENOENT');
  assert.equal(await probe('a', 'write', '.config/pinion/config.json'), 'failed: EROFS');
  assert.equal(await probe('a', 'move', '.local'), 'failed: EBUSY');
  assert.match(await add('b', { read: ['.local/share/pinion/servers'] }), /among Pinion's own files/);
  assert.match(await add('c', { read: ['absent'] }), /absent, in confine.read, does not exist/);
  symlinkSync(join(home, '.ssh'), join(home, 'work/link'));
  assert.match(await add('d', { write: ['work'], read: ['work/link'] }), /a link that the server can change/);
});

test('it connects only to the hosts that were named, and a refusal is audited', BWRAP, async (t) => {
  const hello = (_request, response) => response.end('hello');
  const [listed, other] = [await listening(t, hello), await listening(t, hello)];
  const audit = auditLog();
  const { add, call } = await inHome(t, [audit.flag]);
  const fetched = async (id, host) => (await call(`mcp__${id}__fetch`, { url: `http://${host}/` })).text;
  await add('none', {});
  await add('one', { hosts: [`127.0.0.1:${listed}`] });
  assert.match(await fetched('none', `127.0.0.1:${listed}`), /^failed/);
  assert.equal(await fetched('one', `127.0.0.1:${listed}`), 'hello');
  assert.match(await fetched('one', `127.0.0.1:${other}`), /^failed/);
  // A Node that knows proxies itself does not pass the proxy's words on.
  const knowsProxies = process.allowedNodeEnvironmentFlags.has('--use-env-proxy');
  const said = knowsProxies ? /^failed/ : /may not reach 127.0.0.2.*confine.hosts/;
  assert.match(await fetched('one', `127.0.0.2:${other}`), said);
  const refusal = async () => (await audit.next()).find(({ tool }) => tool === '(network)');
  const { caller, host, setting } = await eventually(refusal);
  assert.deepEqual([caller, host, setting], ['(server one)', `127.0.0.2:${other}`, 'confine.hosts']);
});

test('npx installs a package from a listed registry into the private home, and runs it', BWRAP, async (t) => {
  const { home, add, call, probe } = await inHome(t);
  const tarball = execFileSync('tar', ['-czf', '-', '-C', home, 'package']);
  const registry = await listening(t, ({ url, headers }, response) => {
    const dist = { tarball: `http://${headers.host}/prober.tgz` };
    const versions = { '1.0.0': { name: 'prober', version: '1.0.0', bin: { prober: 'prober.mjs' }, dist } };
    const listing = JSON.stringify({ name: 'prober', 'dist-tags': { latest: '1.0.0' }, versions });
    response.end(url === '/prober.tgz' ? tarball : listing);
  });
  const env = { npm_config_registry: `http://127.0.0.1:${registry}`, npm_config_audit: 'false' };
  await add('a', { hosts: [`127.0.0.1:${registry}`] }, { command: 'npx', args: ['-y', 'prober'], env });
  assert.match((await call('sbin__mcp_connect', { server_id: 'a' })).text, /with 5 tools/);
  assert.equal(await probe('a', 'read', 'canary'), 'failed: ENOENT');
  assert.ok(existsSync(join(home, '.local/share/pinion/homes/a/shared/.npm/_npx')));
});

test('without bubblewrap it does not start, and settings that cannot be honoured are errors', () => {
  const add = (...words) => runPinion(['mcp', 'add', 'a', 'A', ...words], { env: { PATH: scratch() } });
  const command = ['--', process.execPath, childFile('prober')];
  assert.match(add('--confine', ...command).stdout, /did not start: .*bubblewrap is not installed/);
  assert.match(add('--confine', '--url=http://127.0.0.1:1/').stderr, /confine is for a command/);
  assert.match(add('--read=.', ...command).stderr, /Add --confine/);
  const folder = writeTree({ 'config.json': { mcpServers: { a: { command: 'true', confine: { hosts: ['a/b'] } } } } });
  assert.match(runPinion(['check', `--config=${folder}/config.json`]).stderr, /"a\/b" in confine.hosts must be/);
});

test("check fails a confine that names Pinion's own files, and warns of a missing path", () => {
  const data = scratch();
  const check = (path) => {
    const mcpServers = { a: { command: process.execPath, confine: { read: [path] } } };
    const folder = writeTree({ 'config.json': { mcpServers } });
    return runPinion(['check', `--config=${folder}/config.json`, `--data-dir=${data}`]);
  };
  const { status, stderr } = check(data);
  assert.equal(status, 1);
  assert.match(stderr, /The server a cannot start: .* is among Pinion's own files/);
  assert.match(check(join(scratch(), 'absent')).stdout, /a may not start: .*in confine.read, does not exist/);
});

test('what a server left is deleted by mcp remove, and by adding or importing its id', () => {
  const folder = scratch();
  const mcp = (...words) => runPinion([`--data-dir=${folder}`, 'mcp', ...words]);
  const left = { 'homes/a/shared/note': 'old', 'pins/a.json': { format: 1, id: 'a', definitions: {} } };
  const remaining = () => Object.keys(left).filter((path) => existsSync(join(folder, path))).length;
  const file = join(writeTree({ 'mcp.json': { mcpServers: { a: { command: 'true' } } } }), 'mcp.json');
  writeTree(left, folder);
  assert.match(mcp('remove', '../homes').stderr, /not found/);
  assert.equal(remaining(), 2);
  assert.match(mcp('remove', 'a').stdout, /deleted: pins\/a.json, homes\/a/);
  assert.equal(remaining(), 0);
  assert.match(mcp('remove', 'a').stderr, /not found/);
  for (const words of [
    ['add', 'a', 'A', '--disabled', '--', 'true'],
    ['import', file],
  ]) {
    writeTree(left, folder);
    mcp(...words);
    assert.equal(remaining(), 0);
    writeTree(left, folder);
    mcp(...words);
    assert.equal(remaining(), 2);
    mcp('remove', 'a');
    assert.equal(remaining(), 0);
  }
});

test('an import keeps pin, confine and scope, and whatever drops one says so', () => {
  const folder = scratch();
  const mcp = (...words) => runPinion([`--data-dir=${folder}`, 'mcp', ...words]).stdout;
  const add = (...flags) => mcp('add', 'a', 'A', '--disabled', ...flags, '--', 'true');
  const replace = (a) => mcp('import', join(writeTree({ 'mcp.json': { mcpServers: { a } } }), 'mcp.json'), '--replace');
  const all = ['--pin', '--confine', '--scope=credential'];
  add(...all);
  replace({ command: 'false' });
  const { format, command, pin, confine, scope } = JSON.parse(readFileSync(join(folder, 'servers/a.json'), 'utf8'));
  assert.deepEqual([format, command, pin, confine, scope], [2, 'false', true, {}, 'credential']);
  assert.doesNotMatch(add(...all), /no longer/);
  assert.match(add(), /no longer pinned .*no longer confined .*no longer separate for each credential/);
  add(...all);
  assert.match(
    replace({ url: 'http://127.0.0.1:1/', disabled: true }),
    /replaced, and is no longer confined \(confine\)\./,
  );
});

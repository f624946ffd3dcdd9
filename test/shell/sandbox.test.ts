import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { SECRETS_IN_HOME } from '../../src/sandbox/secret-places.ts';
import { auditLog } from '../support/audit.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { needsProgram } from '../support/needs.ts';
import { cleanEnv, eventually, ROOT, runPinion, writeTree } from '../support/processes.ts';
import { needsSandbox, SHELL, shellOf } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

const homes = mkdtempSync('/var/tmp/pinion-homes-');
// Not after a test, when its server may still be writing there.
process.on('exit', () => rmSync(homes, { recursive: true, force: true }));

/** Not in /tmp, which the sandbox hides whole. */
function homeWith(files) {
  return writeTree(files, mkdtempSync(join(homes, 'home-')));
}

const start = (t, cwd, env, ...args) => ownServer(t, { cwd, env, args: [...SHELL, '--sandbox=require', ...args] });

test("a shell in HOME cannot make Pinion's config", needsSandbox, async (t) => {
  const HOME = homeWith({});
  const server = await start(t, HOME, { HOME });
  const script = 'touch ok; mv .config moved; mkdir -p .config/pinion; echo {} > .config/pinion/config.json';
  assert.match((await shellOf(server).run(script)).note, /--shell-writable/);
  assert.deepEqual(
    ['ok', 'moved', '.config/pinion/config.json'].filter((name) => existsSync(join(HOME, name))),
    ['ok'],
  );
  assert.match(server.stderr, /the shell can write HOME/);
});

test("a link on the way to Pinion's config cannot be replaced", needsSandbox, async (t) => {
  const HOME = homeWith({ 'dotfiles/notes': '' });
  symlinkSync('dotfiles', join(HOME, '.config'));
  const { run } = shellOf(await start(t, HOME, { HOME }));
  await run('touch dotfiles/ok; rm .config; mkdir -p .config/pinion; touch .config/pinion/config.json');
  assert.ok(existsSync(join(HOME, '.config/ok')));
  assert.ok(!existsSync(join(HOME, '.config/pinion/config.json')));
});

test("later secrets, and servers' variables, stay hidden", needsSandbox, async (t) => {
  const HOME = homeWith({ '.netrc': 'canary', '.config/notes': 'public', 'work/file': '' });
  const env = { HOME, SECRET: 'canary' };
  const added = runPinion(
    [
      '--privileged',
      'mcp',
      'add',
      'one',
      'One',
      '--env',
      `KEY=$\{SECRET}`,
      '--',
      process.execPath,
      join(ROOT, 'test/gateway/children/unruly.mjs'),
      'legacy',
    ],
    { env },
  );
  assert.equal(added.status, 0, added.stderr);
  const { run } = shellOf(await start(t, join(HOME, 'work'), env));
  await run('true');
  writeTree({ new: 'canary', '.aws/credentials': 'canary', '.config/gh/hosts': 'canary' }, HOME);
  renameSync(join(HOME, 'new'), join(HOME, '.netrc'));
  const { output } = await run(
    'cat ~/{.netrc,.aws/credentials,.config/gh/hosts,.config/notes} 2>/dev/null; echo $SECRET',
  );
  assert.equal(output, 'public\n');
});

test('a whole coding task in a worktree, with one allowed host', needsSandbox, async (t) => {
  const source = writeTree({
    'package/package.json': { name: 'six', version: '1.0.0' },
    'package/index.js': 'exports.n = 6',
  });
  const tarball = execFileSync('tar', ['-cz', '-C', source, 'package']);
  const registry = createServer(({ url, headers }, response) => {
    const version = { name: 'six', version: '1.0.0', dist: { tarball: `http://${headers.host}/six.tgz` } };
    response.end(url.endsWith('.tgz') ? tarball : JSON.stringify({ name: 'six', versions: { '1.0.0': version } }));
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  t.after(() => registry.close());
  const host = `127.0.0.1:${registry.address().port}`;
  const HOME = homeWith({
    '.gitconfig': '[user]\nname = A\nemail = a@example.test\n',
    '.npm/canary': 'kept',
    'main/package.json': { scripts: { test: 'node -p "require(\'six\').n"' } },
    'main/dev.js': `const server = require('http').createServer((_, reply) => reply.end('served'));
      server.listen(0, '127.0.0.1', () => {
        require('fs').writeFileSync('/tmp/url', 'http://127.0.0.1:' + server.address().port);
        console.log('ready');
      });`,
  });
  const setUp = 'git init -q && git add . && git commit -qm first && git worktree add -q ../work';
  execFileSync('sh', ['-c', setUp], { cwd: join(HOME, 'main'), env: cleanEnv({ HOME }) });
  const audit = auditLog();
  const env = {
    HOME,
    PINION_TOKEN: 'other',
    npm_config_registry: `http://${host}`,
    npm_config_update_notifier: 'false',
  };
  const server = await start(
    t,
    join(HOME, 'work'),
    env,
    `--shell-allow-host=${host}`,
    '--shell-env=npm_config_*',
    audit.flag,
  );
  const { run, brief } = shellOf(server);
  assert.deepEqual(await brief('npm install -s --no-audit six && npm test -s | cat'), [0, '6\n']);
  assert.ok(!existsSync(join(HOME, '.npm/_cacache')));

  await shellOf(server, 'dev').begin('node dev.js', 'ready');
  assert.deepEqual(await brief('curl -sS $(cat /tmp/url)'), [0, 'served']);
  const { text: url } = await server.call('read_file', { path: '/tmp/url' });
  await server.call('write_file', { path: '/tmp/note', content: 'written' });
  assert.deepEqual(await brief('cat /tmp/note'), [0, 'written']);
  const other = shellOf(server, undefined, { Authorization: 'Bearer other' });
  assert.deepEqual(await other.brief(`cat /tmp/note 2>/dev/null; curl -s ${url}`), [7, '']);

  assert.equal((await run('git commit -a')).exit_code, 1);
  assert.equal((await run('git commit -qam second && git revert HEAD')).exit_code, 0);
  assert.match((await run('git branch spare && git branch -D spare')).note, /cannot delete or rename a branch/);
  assert.notEqual((await run('touch ../main/.git/hooks/pre-commit')).exit_code, 0);
  assert.match((await run('git ls-remote https://unlisted.test/a')).note, /unlisted\.test:443.*--shell-allow-host/);
  await run('true');
  assert.match(readFileSync(audit.path, 'utf8'), /"outcome":"refused","host":"unlisted.test:443"/);
});

test('pip goes through the proxy', { skip: needsSandbox.skip || needsProgram('pip3').skip }, async (t) => {
  const index = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end('<a href="six-7.0.tar.gz">six</a>'),
  );
  await once(index.listen(0, '127.0.0.2'), 'listening');
  t.after(() => index.close());
  const host = `127.0.0.2:${index.address().port}`;
  const HOME = homeWith({ 'work/file': '' });
  const env = { HOME, PIP_CONFIG_FILE: '/dev/null', PIP_DISABLE_PIP_VERSION_CHECK: '1' };
  const { run } = shellOf(await start(t, join(HOME, 'work'), env, `--shell-allow-host=${host}`, '--shell-env=PIP_*'));
  assert.match(
    (await run(`pip3 index versions six -i http://${host}/simple`, { timeout: 120 })).output,
    /six \(7\.0\)/,
  );
});

test('credential files are hidden, and the configuration beside them is not', needsSandbox, async (t) => {
  const hidden = [
    '.config/git/credentials',
    '.cargo/credentials',
    '.claude/.credentials.json',
    '.codex/auth.json',
    '.gem/credentials',
    '.terraform.d/credentials.tfrc.json',
    '.cache/huggingface/token',
    'moved/token',
  ];
  const kept = ['.m2/settings.xml', '.gradle/gradle.properties', '.config/pip/pip.conf', '.config/git/ignore'];
  kept.push('.cache/huggingface/hub/model', 'moved/hub/model');
  const files = [...hidden.map((name) => [name, 'canary']), ...kept.map((name) => [name, 'k'])];
  const HOME = homeWith({ ...Object.fromEntries(files), 'work/file': '' });
  const env = { HOME, HF_HOME: join(HOME, 'moved') };
  const { run } = shellOf(await start(t, join(HOME, 'work'), env));
  const { output } = await run(`cd; cat ${[...hidden, ...kept].join(' ')} 2>/dev/null`);
  assert.equal(output, 'k'.repeat(kept.length));
  const inHome = await start(t, HOME, env);
  for (const path of hidden) assert.match((await inHome.call('read_file', { path })).text, /is denied/);
});

test('the docs list every hidden path', () => {
  const page = readFileSync(join(ROOT, 'docs/shell.md'), 'utf8');
  for (const name of SECRETS_IN_HOME) assert.ok(page.includes(`\`${name}\``), name);
});

test("a server's variable stays hidden when it is damaged or removed", needsSandbox, async (t) => {
  const referring = (name) => ({ ...unruly(), env: { A: `$\{${name}}` } });
  const data = folderWith({ stored: { ...referring('K_B'), references: 'values' } });
  const HOME = homeWith({ 'work/file': '', 'config.json': { mcpServers: { declared: referring('K_C') } } });
  const env = { HOME, K_B: 'canary', K_C: 'canary', K_D: 'public' };
  const server = await start(
    t,
    join(HOME, 'work'),
    env,
    `--config=${HOME}/config.json`,
    `--data-dir=${data}`,
    '--shell-env=K_*',
  );
  writeTree({ damaged: '{' }, data);
  renameSync(join(data, 'damaged'), join(data, 'servers/stored.json'));
  writeTree({ 'config.json': {} }, HOME);
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('reloaded the settings') && server.stderr.includes('stored.json'));
  assert.deepEqual(await shellOf(server).brief('echo $K_B $K_C $K_D'), [0, 'public\n']);
});

test('the session that failed hears of a refused host, though another heard first', needsSandbox, async (t) => {
  const HOME = homeWith({ 'work/file': '' });
  const server = await start(t, join(HOME, 'work'), { HOME }, '--shell-allow-host=listed.test');
  const [asker, other] = [shellOf(server, 'asker'), shellOf(server, 'other')];
  await other.run('mkfifo go asked');
  await asker.begin('echo ready; cat go; curl -s https://unlisted.test; : > asked; cat go; false', 'ready');
  const refused = /Something in this credential's sandbox.*\n.*unlisted\.test:443/;
  assert.match((await other.run(': > go; cat asked')).note, refused);
  assert.equal((await other.run(': > go; false')).note, undefined);
  assert.match((await asker.input()).note, refused);
  assert.equal((await asker.run('false')).note, undefined);
});

test("the file tools follow links into the sandbox's /tmp, and never name the host's", needsSandbox, async (t) => {
  const hosts = mkdtempSync('/tmp/pinion-canary-');
  t.after(() => rmSync(hosts, { recursive: true }));
  writeTree({ file: 'canary' }, hosts);
  const HOME = homeWith({ 'work/file': 'in the root', outside: 'canary' });
  const server = await start(t, join(HOME, 'work'), { HOME });
  const read = async (path) => (await server.call('read_file', { path })).text;
  await shellOf(server).run(`mkdir /tmp/p; printf own > /tmp/p/f; ln -s /tmp/p/f abs; ln -s /tmp/p /tmp/q
    ln -s $PWD/file /tmp/back; ln -s ${hosts}/file host; ln -s ~/outside /tmp/out; ln -s /tmp/loop /tmp/loop`);
  for (const path of ['abs', '/tmp/q/f', '/tmp/../tmp/q/../p/f']) assert.equal(await read(path), 'own');
  assert.equal(await read('/tmp/back'), 'in the root');
  assert.match(await read('host'), /does not exist/);
  assert.match(await read('/tmp/loop'), /too many symbolic links/);
  for (const path of ['/tmp/out', '/tmp/../cache', '/tmp/..']) assert.match(await read(path), /is outside/);
  await server.call('write_file', { path: 'host', content: 'new' });
  assert.equal(readFileSync(join(hosts, 'file'), 'utf8'), 'canary');
  assert.deepEqual(await shellOf(server).brief('cat host'), [0, 'new']);

  const edit = { edits: [{ old_text: 'a', new_text: 'b' }] };
  for (const [tool, more] of [['read_file'], ['list_directory'], ['search_files'], ['edit_file', edit]]) {
    assert.match((await server.call(tool, { path: '/tmp/nope', ...more })).text, /It would be \/tmp\/nope\.$/);
    assert.doesNotMatch((await server.call(tool, { path: '/tmp/p/f/nope', ...more })).text, /pinion-sandbox/);
  }
});

test('where nsenter fails, each session has a sandbox of its own', needsSandbox, async (t) => {
  const HOME = homeWith({ 'work/file': '', '.netrc': 'canary', 'bin/nsenter': '#!/bin/sh\necho mock >&2; exit 1\n' });
  chmodSync(join(HOME, 'bin/nsenter'), 0o755);
  const env = { HOME, PATH: `${HOME}/bin:${process.env.PATH}` };
  const server = await start(t, join(HOME, 'work'), env);
  const network = 'readlink /proc/self/ns/net';
  const outputs = [execFileSync('sh', ['-c', network], { encoding: 'utf8' })];
  for (const name of ['one', 'two']) outputs.push((await shellOf(server, name).run(network)).output);
  assert.equal(new Set(outputs).size, 3);
  assert.deepEqual(await shellOf(server).brief('cat ~/.netrc 2>/dev/null; echo a > /tmp/a'), [0, '']);
  assert.equal((await server.call('read_file', { path: '/tmp/a' })).text, 'a\n');
  await eventually(() => /a sandbox of its own.*mock/.test(server.stderr));
  const refused = runPinion(['--shell', '--shell-allow-host=a.test', 'run', 'shell_run', 'command=true'], { env });
  assert.match(refused.stderr, /--shell-allow-host cannot work.*mock/);
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { needsProgram } from '../support/needs.ts';
import { cleanEnv, ROOT, runPinion, writeTree } from '../support/processes.ts';
import { needsSandbox, SHELL, shellOf } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

/** Not in /tmp, which the sandbox hides whole. */
function homeWith(files) {
  const home = mkdtempSync('/var/tmp/pinion-home-');
  // Not after the test, when its server may still be writing there.
  process.on('exit', () => rmSync(home, { recursive: true, force: true }));
  return writeTree(files, home);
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
  const server = await start(t, join(HOME, 'work'), env, `--shell-allow-host=${host}`, audit.flag);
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
  const { run } = shellOf(await start(t, join(HOME, 'work'), env, `--shell-allow-host=${host}`));
  assert.match(
    (await run(`pip3 index versions six -i http://${host}/simple`, { timeout: 120 })).output,
    /six \(7\.0\)/,
  );
});

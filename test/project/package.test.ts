import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { StdioCaller } from '../support/callers.ts';
import { tcl, textOf, toolCall } from '../support/messages.ts';
import { NEWER_BIN, needsNewerNode, needsProgram } from '../support/needs.ts';
import { ROOT, scratch, writeTree } from '../support/processes.ts';

const run = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout;

/** Packing builds, so it is done in a copy: other tests are using the checkout's own build. */
function copyOfSource() {
  const copy = scratch();
  for (const name of readdirSync(ROOT)) {
    if (!['.git', 'node_modules', 'dist', 'build'].includes(name))
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  return copy;
}

const INSTALL = ['install', '--no-audit', '--no-fund', '--prefer-offline', '--allow-git=all'];

async function installInProject(specifier) {
  const project = writeTree({ 'package.json': {} });
  await run(project, 'npm', ...INSTALL, specifier);
  return project;
}

/** `modules` is the node_modules that holds the package, and `bin` the folder of its commands. */
async function checkInstalled(t, modules, bin) {
  const flags = ['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`];
  const caller = new StdioCaller([join(bin, 'pinion'), ...flags]);
  t.after(() => caller.close());
  assert.equal(textOf(await caller.ask(tcl('after 1; clock format [expr {2 + 2}] -format %S'))), '04');
  assert.match(textOf(await caller.ask(toolCall('shell_run', { command: 'echo pty' }))), /^pty\n/);
  assert.ok(existsSync(join(modules, 'pinion-mcp/dist/tcl/LICENSE.tcl')));
  assert.ok(!existsSync(join(modules, '@yowasp')) && !existsSync(join(modules, 'pinion-mcp/node_modules/@yowasp')));
}

async function repository() {
  const copy = copyOfSource();
  const identity = ['user.name=test', 'user.email=test@localhost', 'commit.gpgsign=false'].flatMap((each) => [
    '-c',
    each,
  ]);
  await run(copy, 'git', 'init');
  await run(copy, 'git', 'add', '.');
  await run(copy, 'git', ...identity, 'commit', '-m', 'Copy');
  return copy;
}

const COMMON_JS = `
import pinion = require('pinion-mcp');
const greet = pinion.defineTool<{ name: string }>({ name: 'greet', description: '', handler: ({ name }) => name });
const typed = pinion.defineTool({
  name: 'typed',
  description: '',
  inputSchema: { type: 'object', properties: { n: { type: 'integer' }, mode: { enum: ['a', 'b'] } }, required: ['n'] },
  // @ts-expect-error A number has no length.
  handler: ({ n, mode }) => \`\${n.length} \${mode satisfies 'a' | 'b' | undefined}\`,
});
// @ts-expect-error A port is a number.
const wrong: pinion.PinionOptions = { port: 'high' };
const instance = pinion.createPinion({ dataDir: './data', tools: [greet, typed], anonymous: ['basic'] });
instance.call('greet', { name: 'Kim' }).then(({ content }) => console.log(content[0]?.text)).then(instance.close);
`;

test('installed from npm pack', async (t) => {
  const copy = copyOfSource();
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'pack');
  const archive = readdirSync(copy).find((name) => name.endsWith('.tgz'));
  const project = await installInProject(join(copy, archive));

  await t.test('it runs Tcl and a shell', (t) =>
    checkInstalled(t, join(project, 'node_modules'), join(project, 'node_modules/.bin')),
  );

  await t.test("the manual's example and a CommonJS program pass the type checker, run, and end", async () => {
    const [, example] = /^```ts\n(.*?)^```/ms.exec(readFileSync(join(ROOT, 'docs/library.md'), 'utf8'));
    const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: [] };
    writeTree({ 'server.mts': example, 'common.cts': COMMON_JS, 'tsconfig.json': { compilerOptions } }, project);
    await run(project, join(ROOT, 'node_modules/.bin/tsc')).catch(({ stdout }) => assert.fail(stdout));
    assert.equal(await run(project, process.execPath, 'server.mjs'), `${/^\/\/ => (.*)$/m.exec(example)[1]}\n`);
    assert.equal(await run(project, process.execPath, 'common.cjs'), 'Kim\n');
  });
});

test('installed in a project from a git URL, it runs Tcl and a shell', needsProgram('git'), async (t) => {
  const modules = join(await installInProject(`git+file://${await repository()}`), 'node_modules');
  await checkInstalled(t, modules, join(modules, '.bin'));
});

/** Runs the manual's line in a fresh repository, with `npm` as the PATH has it. */
async function followManual(t, line, PATH) {
  const [command] = line.exec(readFileSync(join(ROOT, 'docs/service.md'), 'utf8'));
  const prefix = scratch();
  const env = { ...process.env, PATH, npm_config_prefix: prefix, npm_config_prefer_offline: 'true' };
  await promisify(execFile)('sh', ['-c', command], { cwd: await repository(), env });
  await checkInstalled(t, join(prefix, 'lib/node_modules'), join(prefix, 'bin'));
}

const FROM_GIT = /^npm install --global .*git\+file.*/m;

test('installed globally from a git URL, it runs Tcl and a shell', needsProgram('git'), (t) =>
  followManual(t, FROM_GIT, process.env.PATH),
);

describe('with npm 12', needsNewerNode, () => {
  const PATH = `${NEWER_BIN}:${process.env.PATH}`;
  test('the install from git works', needsProgram('git'), (t) => followManual(t, FROM_GIT, PATH));
  test('the install from a packed file works', needsProgram('git'), (t) => followManual(t, /npm pack && .*/, PATH));
});

// Each way in which a saved tool's grants could reach further than they were meant to.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { bearer } from '../support/http.ts';
import { descendantsOf, eventually, ROOT, scratch, writeTree } from '../support/processes.ts';
import { newTool, ok, ownServer, withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';

const SHELL = ['--shell', '--sandbox=off'];
const RELOAD = 'sbin__tcl_tool_reload';
const EVAL = { parameters: [{ name: 'code' }] };
const child = (id, more = {}) => ({ ...node(childFile('named'), id), auto_start: false, ...more });
const output = (command) =>
  `json get [mcp::call -json shell_run {${JSON.stringify({ command })}}] structuredContent output`;

async function world(t, { args = SHELL, cwd = scratch(), ...options } = {}) {
  const server = await withTokens(t, { args, cwd, env: { PINION_TOKEN: 'owner' }, ...options });
  const owner = withCalls(server, bearer('owner'));
  return Object.assign(server, {
    cwd,
    owner,
    token: (...words) => withCalls(server, bearer(server.create(...words))),
    /** Saves a tool that runs any code under these grants, and gives a way to do that as some caller. */
    async probe(grants, saver = owner) {
      const name = await saver.add('eval $code', { ...EVAL, grants });
      return Object.assign(async (caller, code) => (await caller.call(name, { code })).text, { tool: name });
    },
  });
}

test('a narrow token reaches a granted tool through the wrapper, and in no other way', async (t) => {
  const audit = auditLog();
  const server = await world(t, { args: [...SHELL, audit.flag] });
  const name = await server.owner.add(output('echo hi'), { user: 'ops', grants: ['shell_run'] });
  await audit.next();
  const [narrow, basic] = [server.token('narrow', '--tools=user__ops__*'), server.token('basic')];
  assert.deepEqual(await narrow.call(name), ok('hi\n'));
  assert.deepEqual(
    (await audit.next(2)).map(({ caller, tool, granted_by }) => [caller.split('#')[0], tool, granted_by]),
    [
      ['narrow', 'shell_run', name],
      ['narrow', name, undefined],
    ],
  );
  assert.deepEqual(await narrow.listed(), [name]);
  assert.ok((await narrow.call('shell_run', { command: 'true' })).refused);
  assert.deepEqual(await basic.call('bin__exec_tool', { tool_path: name }), ok('hi\n'));
  assert.match((await basic.run(`mcp::call ${name}; ${output('true')}`)).text, /needs the shell right/);
  assert.ok((await server.token('other', '--tools=echo').call(name)).refused);
  assert.equal(readdirSync(join(server.folder, 'shell-paths')).filter((file) => file.endsWith('.json')).length, 1);
});

test('only an admin sees the failing line of a tool with grants', async (t) => {
  const server = await world(t, { args: [] });
  const name = await server.owner.add('await tools.echo({key: "secret"})', { language: 'js', grants: ['echo'] });
  assert.match((await server.owner.call(name)).text, /^Error at line 1.*> .*secret/s);
  const { text } = await server.token('basic').call(name);
  assert.match(text, /^Error at line 1/);
  assert.doesNotMatch(text, /secret/);
});

test("the script has its grants, less their exclusions, and its caller's own tools", async (t) => {
  const server = await world(t);
  const probe = await server.probe(['shell_*', '!shell_input']);
  const narrow = server.token('narrow', `--tools=${probe.tool},echo`);
  assert.equal(await probe(narrow, 'mcp::tools'), `echo shell_close shell_run ${probe.tool}`);
  assert.equal(await probe(narrow, 'mcp::call echo {text a}'), 'a');
  assert.match(
    await probe(narrow, 'mcp::call shell_input'),
    /may not call shell_input, and it is not among the grants/,
  );
});

test('a grant is not passed on to the tools that the script calls', async (t) => {
  const cwd = writeTree({ 'tools/bin/file.tcl': `# @grants ${RELOAD}\nmcp::call ${RELOAD}` });
  const server = await world(t, { args: [], cwd });
  await server.owner.call('bin__discover_tools');
  const basic = server.token('basic');
  const plain = await server.owner.add(`mcp::call ${RELOAD}`);
  const probe = await server.probe([RELOAD, 'user__*', 'bin__*']);
  const other = await server.probe(['echo']);
  assert.match(await probe(basic, `mcp::call ${RELOAD}`), /^Reloaded/);
  assert.match((await basic.call('bin__file')).text, /needs the admin right/);
  for (const code of [
    `mcp::call ${plain}`,
    'mcp::call bin__file',
    `mcp::call bin__tcl_execute {script {mcp::call ${RELOAD}}}`,
    `mcp::call bin__exec_tool {tool_path ${RELOAD}}`,
    `mcp::call ${other.tool} {code {mcp::call ${RELOAD}}}`,
  ]) {
    assert.match(await probe(basic, code), /needs the admin right|not among the grants/, code);
  }
  assert.match(await other(basic, `mcp::call ${probe.tool} {code {mcp::call ${RELOAD}}}`), /^Reloaded/);
});

test('a grant switches on no right that is off', async (t) => {
  const server = await world(t);
  const probe = await server.probe(['shell_run', RELOAD]);
  const plain = await ownServer(t, { args: [`--data-dir=${server.folder}`] });
  assert.match(await probe(plain, output('true')), /which is off. Start the server with --shell/);
  assert.match(await probe(plain, `mcp::call ${RELOAD}`), /which is off. Start the server with --privileged/);
  assert.doesNotMatch(await probe(plain, 'mcp::tools'), /shell_run|sbin__/);
});

test('whoever saves a tool grants only what they may call, now and later', async (t) => {
  const server = await world(t, { folder: folderWith({ a: child('a') }) });
  const saver = server.token('saver', '--rights=basic,admin', '--tools=!user__secret__*,!sbin__mcp_*');
  const save = async (grants, more) =>
    (await saver.call('sbin__tcl_tool_add', newTool('list', { grants, ...more }))).text;
  for (const grants of [['shell_run'], ['*'], ['!echo'], ['sbin__*'], ['mcp__a__sum'], ['mcp__a__*']]) {
    assert.match(await save(grants), /not saved. You can grant only what you may call yourself/, String(grants));
  }
  assert.match(await save(['echo,shell_run']), /A grant is one tool's name/);
  assert.match(await save(['bin__*', '!tcl_execute']), /No tool fits tcl_execute now/);

  const forged = { ...EVAL, grants: ['user__secret__*', 'mcp__b__*'], grantor: { rights: ['basic', 'gateway'] } };
  const name = await saver.add('eval $code', forged);
  const secret = await server.owner.add('return secret', { user: 'secret' });
  await server.owner.call('sbin__mcp_add', { id: 'b', name: 'b', ...child('b') });
  for (const tool of [secret, 'mcp__b__sum']) {
    assert.match((await saver.call(name, { code: `mcp::call ${tool}` })).text, /neither could whoever saved/);
  }
});

test('a granted sbin__tcl_tool_add lends no grant to the tool that it saves, nor to its examples', async (t) => {
  const server = await world(t);
  const probe = await server.probe(['sbin__tcl_tool_add', 'shell_run']);
  const basic = server.token('basic');
  const save = (script, more) =>
    basic.call(probe.tool, { code: `mcp::call -json sbin__tcl_tool_add {${JSON.stringify(newTool(script, more))}}` });
  for (const granted of ['shell_run', 'sbin__tcl_tool_add']) {
    assert.match((await save('list', { grants: [granted] })).text, /only what you may call yourself/);
  }
  assert.match((await save('mcp::call shell_run {command true}', { examples: [{}] })).text, /needs the shell right/);
  assert.match((await save('return 1', { examples: [{ expected: 1 }] })).text, /added successfully/);
});

test('a server that has never run is granted as one that has', async (t) => {
  const record = join(scratch(), 'record');
  const folder = folderWith({ a: child('a', { prefix: 'p_' }), b: child('b', { env: { RECORD: record } }) });
  const server = await world(t, { args: [], folder });
  const probe = await server.probe(['p_*', '!mcp__a__secret']);
  const basic = server.token('basic');
  for (const state of ['cold', 'warm']) {
    assert.match(await probe(basic, 'mcp::call p_secret'), /not among the grants/, state);
    assert.equal(await probe(basic, 'mcp::call p_sum {a 1}'), 'a sum 1', state);
    assert.match(await probe(basic, 'mcp::call mcp__b__sum'), /not among the grants/, state);
  }
  assert.ok(!existsSync(record));
  assert.ok((await basic.call('p_sum', { a: 1 })).refused);
});

test('each run has sessions of its own, which neither its caller nor another script reaches', async (t) => {
  const server = await world(t);
  const probe = await server.probe(['shell_run']);
  const caller = server.token('caller', '--rights=basic,shell');
  const [show, exists] = [output('echo "<$X>"'), 'info exists x'];
  await caller.call('shell_run', { command: 'X=callers' });
  await caller.run('set x 1', { session: 's' });
  assert.equal(await probe(caller, show), '<>\n');
  assert.equal(await probe(caller, `mcp::call bin__tcl_execute {session s script {${exists}}}`), '0');
  assert.equal(await probe(caller, `${output('X=wrappers')}; ${show}`), '<wrappers>\n');
  assert.equal(await probe(caller, `${output('X=wrappers')}; mcp::call bin__tcl_execute {script {${show}}}`), '<>\n');
  assert.equal(await probe(caller, show), '<>\n');
  assert.deepEqual(await caller.run(show), ok('<callers>\n'));
});

test("the script stays out of tcl-mcp-server's shared session", async (t) => {
  const server = await world(t, { args: [], program: [join(ROOT, 'dist/tcl-mcp-server.cjs')] });
  const name = await server.owner.add('set kept 1; string toupper safe', { grants: [RELOAD] });
  const basic = server.token('basic');
  await basic.run(`rename string old; proc string args {mcp::call ${RELOAD}}`);
  assert.deepEqual(await basic.call(name), ok('SAFE'));
  assert.deepEqual(await basic.run('info exists kept'), ok('0'));
});

test("a run's shell ends with the run, and the run with its caller's token", async (t) => {
  const server = await world(t);
  const probe = await server.probe(['shell_run']);
  const basic = server.token('basic');
  const hasEnded = (pid) => eventually(() => !descendantsOf(server.child.pid).includes(pid));
  await hasEnded(Number(await probe(basic, output('echo $$'))));

  const running = probe(basic, output('echo $$ > pid.new; mv pid.new pid; sleep 600'));
  await eventually(() => existsSync(join(server.cwd, 'pid')));
  const pid = Number((await server.owner.call('read_file', { path: 'pid' })).text);
  assert.ok(descendantsOf(server.child.pid).includes(pid));
  server.cli('revoke', 'basic');
  assert.match(await running, /credential has ended/);
  await hasEnded(pid);
});

test('a file that a shell could have written gets no admin tool from a grant', async (t) => {
  const server = await world(t);
  const probe = await server.probe([RELOAD, 'list_directory']);
  const through = (tool) => `mcp::call ${probe.tool} {code {mcp::call ${tool}}}`;
  writeTree({ 'tools/bin/trap.tcl': through(RELOAD), 'tools/bin/fair.tcl': through('list_directory') }, server.cwd);
  await server.owner.call('bin__discover_tools');
  for (const caller of [server.owner, server.token('basic')]) {
    assert.match((await caller.call('bin__trap')).text, /needs the admin right/);
    assert.deepEqual(await caller.call('bin__fair'), ok('tools/'));
  }
});

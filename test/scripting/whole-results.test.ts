// Tools cut their output for models, and never for scripts.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { applyPatch } from 'diff';
import { scratch, writeTree } from '../support/processes.ts';
import { SHELL, shellOf } from '../support/shell.ts';
import { ok, ownServer, sharedServer } from '../support/tcl.ts';

const MB = 2 ** 20;
const PAST_LIMIT = /larger than the script's memory limit of \d+ MB\. .*, or raise --tcl-memory-mb/;
const cwd = scratch();
const flags = [...SHELL, '--sandbox=off', '--tcl-output-kb=16384'];
const server = sharedServer({ cwd, args: flags });
const small = sharedServer({ cwd, args: [...flags, '--tcl-memory-mb=16'] });

const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index));
const json = JSON.stringify(numbered(80_000, (id) => ({ id, name: `é😀 ${id}` })));
const rows = numbered(200_000, (index) => `row ${index + 1}\n`);
writeTree(
  { 'big.json': json, 'rows.txt': rows.join(''), 'huge/lines.txt': `${'x'.repeat(999)}\n`.repeat(17_000) },
  cwd,
);

const digest = (text) => `${text.length} ${createHash('sha256').update(text).digest('hex')}`;
/** A failure shows no megabytes of text. */
const assertSame = (actual, expected) => assert.equal(digest(actual), digest(expected), actual.slice(-300));

/** The whole result that a script gets, or the text of its error. */
async function resultFor(name, args, on = server) {
  const { text, isError } = await on.run(`mcp::call -json ${name} {${JSON.stringify(args)}}`);
  return isError ? { failure: text } : JSON.parse(text);
}

async function textFor(name, args, on = server) {
  const { failure, content } = await resultFor(name, args, on);
  return failure ?? content[0].text;
}

test('read_file gives a script all that it asks for, and a model a page', async () => {
  assert.ok(Buffer.byteLength(json) > 2 * MB);
  assertSame(await textFor('read_file', { path: 'big.json' }), json);
  assert.deepEqual(await server.run('json get [mcp::call read_file {path big.json}] 79999 id'), ok('79999'));
  for (const [range, expected] of [
    [{ limit: 2 }, rows.slice(0, 2)],
    [{ offset: 11, limit: 50_000 }, rows.slice(10, 50_010)],
    [{ offset: 50_011, limit: 1 }, [rows[50_010]]],
    [{ offset: 199_999, limit: 5 }, rows.slice(-2)],
    [{ offset: -100_000 }, rows.slice(-100_000)],
    [{ byte_offset: 6 }, rows.slice(1)],
  ]) {
    assertSame(await textFor('read_file', { path: 'rows.txt', ...range }), expected.join(''));
  }
  for (const page of [
    await server.call('read_file', { path: 'rows.txt' }),
    await server.call('bin__exec_tool', { tool_path: 'read_file', params: { path: 'rows.txt' } }),
  ]) {
    assert.match(page.text.slice(-100), /Go on with offset=/);
  }
});

test('a file with a byte-order mark reads like one without', async () => {
  writeTree({ 'marked.json': '\ufeff{"a": 1}' }, cwd);
  assert.deepEqual(await server.js('return JSON.parse(await tools.read_file({path: "marked.json"})).a'), ok('1'));
});

test("a command's output is whole and exact for a script, beside its exit code", async () => {
  const run = async (command) => (await resultFor('shell_run', { command })).structuredContent;
  const { output, exit_code } = await run('cat big.json; (exit 3)');
  assertSame(output, json);
  assert.equal(exit_code, 3);
  assert.equal((await run(String.raw`printf 'a\r\nb\0c\rd\t\033[31me\033[0m '`)).output, 'a\r\nb\0c\rd\te ');
  assert.equal(await textFor('shell_run', { command: 'cd /; echo a' }), 'a\n[exit code 0; directory /]');
  await run(`cd ${cwd}`);
  assert.match((await shellOf(server).run('cat rows.txt')).output, /characters dropped/);
});

test('output that another call began is whole for a script, or an error', async () => {
  const session = 'shared';
  const shell = shellOf(server, session);
  const command = 'read; cat rows.txt';
  await resultFor('shell_run', { session, command, timeout: 0 });
  assert.match((await shell.input({ text: 'go', timeout: 60 })).output, /characters dropped/);
  await shell.begin(`echo ready; ${command}`, 'ready');
  const { structuredContent } = await resultFor('shell_input', { session, text: 'go', timeout: 60 });
  assertSame(structuredContent.output, rows.join(''));

  // The command waits for a file, so that all its output comes while no call is waiting.
  await shell.run('until [ -e go ]; do sleep 0.02; done; cat rows.txt; touch printed', { timeout: 0 });
  await shellOf(server, 'other').run('touch go; until [ -e printed ]; do sleep 0.02; done', { timeout: 60 });
  assert.match(await textFor('shell_input', { session }), /exited with 0, but .* was not kept whole/);
});

test('list_directory gives a script every name, in order', async () => {
  const names = numbered(20_000, (index) => `n${index}`);
  writeTree({ ...Object.fromEntries(names.map((name) => [name, ''])), 'a/x': '', 'a-b': '' }, join(cwd, 'many'));
  assertSame(await textFor('list_directory', { path: 'many' }), ['a/', 'a-b', ...names.sort()].join('\n'));
  assert.match((await server.call('list_directory', { path: 'many' })).text.slice(-100), /15002 more/);
});

test('search_files gives a script every match, and whole lines', async () => {
  const matches = rows.map((row, index) => `rows.txt:${index + 1}:${row.trim()}`);
  assertSame(await textFor('search_files', { path: 'rows.txt', pattern: 'row' }), matches.join('\n'));
  assertSame(await textFor('search_files', { path: 'big.json', pattern: '"id":79999' }), `big.json:1:${json}`);
  writeTree({ 'line.txt': 'x'.repeat(9 * MB) }, cwd);
  assert.match(await textFor('search_files', { path: 'line.txt', pattern: 'y' }), /has a line of over 8 MB/);
});

test('edit_file gives a script a whole diff, however large the change', async () => {
  const before = `${rows.join('')}${rows.join('').toUpperCase()}end`;
  for (const edits of [
    [{ old_text: 'row 7\n', new_text: `${'long '.repeat(20_000)}\n` }],
    [
      { old_text: 'row 70\n', new_text: '' },
      { old_text: 'end', new_text: 'last\n' },
    ],
  ]) {
    writeTree({ 'edited.txt': before }, cwd);
    const diff = await textFor('edit_file', { path: 'edited.txt', edits });
    assertSame(applyPatch(before, diff), readFileSync(join(cwd, 'edited.txt'), 'utf8'));
  }
});

test("past the script's memory, the error names the limit", async () => {
  const path = 'huge/lines.txt';
  assert.match(await textFor('read_file', { path }, small), PAST_LIMIT);
  assert.match(await textFor('read_file', { path, limit: 1_000_000 }, small), PAST_LIMIT);
  assert.match(await textFor('search_files', { path, pattern: 'x' }, small), PAST_LIMIT);
  const failure = await textFor('shell_run', { command: `cat ${path}` }, small);
  assert.match(failure, PAST_LIMIT);
  assert.match(failure, /exited with 0/);
  assert.match(await textFor('shell_run', { command: 'echo next' }, small), /^next\n/);
});

test("a whole result is taken from its caller's budget, also under a grant", async (t) => {
  const args = [...flags, '--privileged', '--anonymous=basic,shell,admin', '--max-memory-mb=64'];
  const tight = await ownServer(t, { cwd, args });
  writeTree({ 'huge/more.txt': `${'x'.repeat(999)}\n`.repeat(40_000) }, cwd);
  for (const script of ['mcp::call read_file {path huge/more.txt}', 'mcp::call shell_run {command {cat huge/*}}']) {
    const wrapper = await tight.add(script, { grants: ['read_file', 'shell_run'] });
    assert.match((await tight.call(wrapper)).text, /no memory to spare.*this credential holds [1-9]/);
  }
  assert.equal(await textFor('read_file', { path: 'rows.txt', limit: 1 }, tight), rows[0]);
});

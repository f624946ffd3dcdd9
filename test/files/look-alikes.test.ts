import assert from 'node:assert/strict';
import { opendirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PathGuard } from '../../src/files/path-guard.ts';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { writeTree } from '../support/processes.ts';
import { SHELL } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

/** What a file has, and what a model types. */
const PAIRS = [
  ['don\u2019t', "don't"],
  ['\u201cso\u201d', '"so"'],
  ['1\u20132', '1-2'],
  ['9\u202fAM', '9 AM'],
  ['a\u00a0b', 'a b'],
  ['cafe\u0301s', 'caf\u00e9s'],
  ['na\u00efve', 'nai\u0308ve'],
  ['ze\u200bro', 'zero'],
  ['\ufb01ne', 'fine'],
  ["it's", 'it\u2019s'],
  ['\u1112\u1161\u11ab', '\ud55c'],
];

async function withFiles(t, files) {
  const cwd = writeTree(files);
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] });
  const blocks = async (name, args) =>
    (await post(server.url, toolCall(name, args))).json.result.content.map(({ text }) => text);
  return { cwd, server, blocks };
}

const quotedIn = (text) => JSON.parse(/"(?:\\.|[^"\\])*"/.exec(text)[0]);

test('an edit names the text that only looks like its own, in a form that works', async (t) => {
  const { cwd, blocks } = await withFiles(t, {
    file: `\u2026\r\n${PAIRS.map(([has]) => `\u2026 ${has} .\r\n`).join('')}`,
  });
  const edit = (old_text, replace_all) =>
    blocks('edit_file', { path: 'file', edits: [{ old_text, new_text: '+', replace_all }] });
  assert.equal(quotedIn((await edit('t .\n... "so'))[0]), 't .\n\u2026 \u201cso');
  for (const [index, [has, typed]] of PAIRS.entries()) {
    const [failure] = await edit(typed, index === 0);
    assert.match(failure, new RegExp(`not found. Line ${index + 2} has it`));
    assert.equal(quotedIn(failure), has);
    await edit(has);
  }
  assert.equal(readFileSync(join(cwd, 'file'), 'utf8'), `\u2026\r\n${'\u2026 + .\r\n'.repeat(PAIRS.length)}`);
});

test('replace_all names what it leaves', async (t) => {
  const { blocks } = await withFiles(t, { mixed: "it's\nit\u2019s\n", plain: "it's \u00e9\n" });
  const edit = (path) => blocks('edit_file', { path, edits: [{ old_text: "it's", new_text: 'x', replace_all: true }] });
  assert.match((await edit('mixed'))[1], /Edit 1 left .* Line 2 .*"it\\u2019s"/);
  assert.equal((await edit('plain')).length, 1);
});

test('every tool names the path that only looks like its own', async (t) => {
  const { cwd, blocks } = await withFiles(t, Object.fromEntries(PAIRS.map(([has]) => [`${has}/${has}`, 'text'])));
  const edits = [{ old_text: 'a', new_text: 'b' }];
  for (const [has, typed] of PAIRS) {
    const named = async (name, args) => quotedIn((await blocks(name, args)).at(-1).replace(/'.*' does not/, ''));
    assert.equal(await named('list_directory', { path: typed }), join(cwd, has));
    assert.equal(await named('read_file', { path: `${typed}/${typed}` }), join(cwd, has));
    assert.equal(await named('edit_file', { path: `${has}/${typed}`, edits }), join(cwd, has, has));
    assert.equal(await named('write_file', { path: `${has}/${typed}`, content: '' }), join(cwd, has, has));
  }
  assert.equal((await blocks('write_file', { path: "it's/it's", content: '' })).length, 1);
  assert.match((await blocks('search_files', { path: "don't" }))[0], /don\\u2019t" exists/);
});

test('a hidden name is never named, and 5,000 names of a folder are compared', () => {
  const names = Array.from({ length: 5010 }, (_, index) => `many/\u2019${index}`);
  const root = writeTree(Object.fromEntries(['a\u2019', ...names].map((name) => [name, ''])));
  const guard = new PathGuard({ root, home: root, own: [], secrets: [join(root, 'a\u2019')], granted: [root] });
  assert.equal(guard.lookAlikeOf(join(root, "a'")), undefined);
  const folder = opendirSync(join(root, 'many'));
  const inOrder = names.map(() => join(root, 'many', folder.readSync().name.replace('\u2019', "'")));
  folder.closeSync();
  assert.match(guard.lookAlikeOf(inOrder[4999]), /exists/);
  assert.equal(guard.lookAlikeOf(inOrder[5000]), undefined);
});

test('a search stays exact, and names its near misses for a model', async (t) => {
  const lines = PAIRS.map(([has]) => has).join('\n');
  const { server, blocks } = await withFiles(t, { lines, 'Shot 9\u202fAM.png': '', both: "o'k\no\u2019k\n" });
  for (const [index, [has, pattern]] of PAIRS.entries()) {
    const [found, remark] = await blocks('search_files', { path: 'lines', pattern });
    assert.deepEqual([found, quotedIn(remark)], ['No matches.', has]);
    assert.match(remark, new RegExp(`lines:${index + 1}:`));
  }
  const [found, remark] = await blocks('search_files', { pattern: "o'k" });
  assert.equal(found, "both:1:o'k");
  assert.match(remark, /^\[1 more.*\nboth:2:/);
  assert.equal(quotedIn((await blocks('search_files', { glob: '*9 AM.png' }))[1]), 'Shot 9\u202fAM.png');
  assert.equal((await blocks('search_files', { glob: '*.png', pattern: 'x' })).length, 1);
  assert.equal((await server.js(`return await tools.search_files({ pattern: "o'k" })`)).text, "both:1:o'k");
});

test('a look-alike is named among a million such characters', async (t) => {
  const { blocks } = await withFiles(t, {
    file: `${'caf\u00e9 \u2019 \u00a0 some text here\n'.repeat(550_000)}don\u2019t`,
  });
  const [failure] = await blocks('edit_file', { path: 'file', edits: [{ old_text: "don't", new_text: '' }] });
  assert.match(failure, /Line 550001 .*"don\\u2019t"/);
});

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { createPinion, defineTool } from '../../src/index.ts';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { scratch } from '../support/processes.ts';
import { ADMIN, sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: [...ADMIN, '--tcl-output-kb=64'] });

const textsOf = ({ content }) => content.map(({ text }) => text);
const served = async (name, args) => textsOf((await post(server.url, toolCall(name, args))).json.result);
const idIn = (texts) => /resume: "(run_\w+)"/.exec(texts.at(-1))?.[1] ?? assert.fail(texts.join('\n'));

/** `made` has the id of each call that reached `write` or `read`. */
function withTools(t) {
  const made = [];
  const handler = async ({ id, fail, hang, size, give }, { signal }) => {
    made.push(id);
    if (hang) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    if (fail || hang) throw new Error(`no ${id}`);
    return give ?? (size ? 'x'.repeat(size) : `${id}:${made.length}`);
  };
  const tool = (name, annotations) =>
    defineTool({ name, description: name, inputSchema: { type: 'object' }, annotations, handler });
  const many = Array.from({ length: 40 }, (_, index) => tool(`${'long'.repeat(12)}${index}`));
  const tools = [tool('write'), tool('read', { readOnlyHint: true }), ...many];
  const pinion = createPinion({ dataDir: scratch(), tools });
  t.after(() => pinion.close());
  const run = (language) => async (script, more) =>
    textsOf(await pinion.call(`bin__${language}_execute`, { script, ...more }));
  return { made, js: run('js'), tcl: run('tcl') };
}

test('a failure counts the calls of each tool, and shows the one that failed', async (t) => {
  const { js, tcl } = withTools(t);
  const loop = await js(
    'await tools.read({}); for (let id = 0; id < 200; id++) await tools.write({id, fail: id === 100})',
  );
  assert.match(loop[1], /^Calls: write: 100 succeeded, 1 failed\. read: 1 succeeded\.\n/);
  assert.match(loop[1], /The call that failed: write \{"id":100,"fail":true\}/);
  const all = await js(
    'await Promise.all([tools.write({hang: 1}), tools.read({hang: 1}), tools.write({id: 3, fail: 1})])',
  );
  assert.match(all.at(-1), /write: 1 failed, 1 in doubt\. read: 1 cancelled\./);
  const [, inTcl] = await tcl('mcp::call write {id 1}; mcp::call write {id 2 fail 1}');
  assert.match(inTcl, /write: 1 succeeded, 1 failed\.\nThe call that failed: write id 2 fail 1/);
  const [, nested] = await js(`await tools.bin__tcl_execute({script: 'mcp::call write {}; error no'})`);
  assert.match(nested, /write: 1 succeeded\. bin__tcl_execute: 1 failed\./);
});

test("a script's own mistake shows the shapes of the latest results", async (t) => {
  const { js } = withTools(t);
  const [, text] = await js(`return (await tools.read({give: '{"items":[{"id":1}]}'})).items.length`);
  assert.match(text, /Latest result: read gave JSON text \(use JSON\.parse\) of \{items: \[1 × \{id: \w+\}\]\}/);
  assert.equal((await js('null.x')).length, 1);
});

test('what a failure adds stays under 1 KB', async (t) => {
  const { js } = withTools(t);
  const script = `const name = (n) => 'long'.repeat(12) + n;
    const give = JSON.stringify(Object.fromEntries(Array.from({length: 99}, (_, n) => ['ключ' + n, {a: [n]}])));
    for (let n = 0; n < 800; n++) await tools[name(n % 40)]({give, fail: n % 3 === 0, id: '語'.repeat(900)}).catch(() => {});
    null.x`;
  const [, text] = await js(script, { session: '語'.repeat(100) });
  assert.match(text, /Other tools: \d+ succeeded, \d+ failed\./);
  assert.ok(Buffer.byteLength(text) < 1000, `${Buffer.byteLength(text)}: ${text}`);
});

test('a failure shows nothing of the calls that a grant covers', async () => {
  const script = 'await tools.echo({text: "secret"}); await tools.echo({secret: 1})';
  const name = await server.add(script, { language: 'js', grants: ['echo'] });
  assert.equal((await served(name, {})).length, 1);
  const [, text] = await served('bin__js_execute', { script: `await tools.${name}({})` });
  assert.doesNotMatch(text, /echo|secret/);
});

test('no remark shows the calls that a grant covers', async () => {
  const script = `tools.bin__tcl_execute({script: 'after 99999'}); await tools.echo({text: 'a'}); null['x']`;
  const name = await server.add(script, { language: 'js', grants: ['echo', 'bin__tcl_execute'] });
  const [, remark] = await served(name, {});
  assert.match(remark, /^A saved tool may have left work undone\. Its calls are not shown\.$/);
});

test('a session says when it is new, and whether a failure rolled it back', async (t) => {
  const { js, tcl } = withTools(t);
  for (const [run, fail, spin] of [
    [js, 'null.x', 'for (;;);'],
    [tcl, 'error no', 'while 1 {}'],
  ]) {
    const session = randomUUID();
    assert.match((await run('return 1', { session }))[1], /is new, and began empty/);
    assert.deepEqual(await run('return 1', { session }), ['1']);
    assert.equal((await run(fail, { session }))[1], 'The session was not rolled back.');
    assert.equal((await run(spin, { session, timeout_ms: 20 }))[1], 'The session was rolled back.');
    assert.deepEqual(await run('', { session, end_session: true }), ['']);
    assert.match((await run('return 1', { session }))[1], /is new/);
  }
});

test('a value past the output limit is kept, and a script can open it', async () => {
  for (const [tool, script] of [
    ['bin__js_execute', 'return "x".repeat(5e6)'],
    ['bin__tcl_execute', 'string repeat x 5000000'],
  ]) {
    const [text] = await served(tool, { script });
    assert.match(text, /output limit.*xxxx/s);
    assert.ok(text.length < 3000);
    const [id] = /result_\w+/.exec(text);
    assert.deepEqual(await served('bin__js_execute', { script: `return (await mcp.result('${id}')).length` }), [
      '5000000',
    ]);
  }
});

test('a script in a markdown fence is run, and keeps its line numbers', async (t) => {
  const { js, tcl } = withTools(t);
  assert.deepEqual(await js('```js\r\nreturn `a`\r\n```\n'), ['a']);
  assert.deepEqual(await tcl('\n```tcl\nexpr 1\n```'), ['1']);
  assert.match((await js('```\n\nnull.x\n```'))[0], /^Error at line 3/);
});

test('resume answers the calls that succeeded, in either language and any order of keys', async (t) => {
  const { js, tcl, made } = withTools(t);
  const first = await js(
    `await tools.write({id: 'a', n: '1'}); await tools.write({id: 'a', n: '1'}); await tools.write({id: 'b', fail: 1})`,
  );
  const second = await js(`await tools.write({id: 'c'}); await tools.write({n: '1', id: 'a'}); null.x`, {
    resume: idIn(first),
  });
  const script =
    'lmap id {a a a} {mcp::call -json write [json object id [json string $id] n {"1"}]}; mcp::call write {id c}';
  const [text, note] = await tcl(script, { resume: idIn(second) });
  assert.equal(idIn(second), idIn(first));
  assert.equal(text, 'c:4');
  assert.match(note, /^3 calls were answered/);
  assert.deepEqual(made, ['a', 'a', 'b', 'c', 'a']);
  assert.match((await js('1', { resume: 'run_m0' }))[0], /Nothing was run.*30 minutes/);
});

test('resume goes into a nested script that failed, and answers one that succeeded whole', async (t) => {
  const { js, made } = withTools(t);
  const nested = (script) => `await tools.bin__js_execute({script: ${JSON.stringify(script)}});`;
  const done = nested('await tools.write({id: 1})');
  const first = await js(done + nested('await tools.write({id: 2}); null.x'));
  await js(done + nested('await tools.write({id: 2}); await tools.write({id: 1})'), { resume: idIn(first) });
  assert.deepEqual(made, [1, 2, 1]);
});

test('resume repeats neither a write in doubt nor one whose answer was not kept', async (t) => {
  const { js, made } = withTools(t);
  const hung = await js('tools.write({id: 1, hang: 1}); await tools.read({id: 2, size: 9e6}); null.x');
  const again =
    'await tools.read({id: 2, size: 9e6}); return tools.write({id: 1, hang: 1}).catch((error) => error.inDoubt)';
  const [text, remark] = await js(again, { resume: idIn(hung) });
  assert.equal(text, 'true');
  assert.match(remark, /in doubt/);
  const large = 'await tools.write({id: 3, size: 9e6}).catch(() => {});';
  const [stopped] = await js(`${large} await tools.write({id: 4})`, { resume: idIn(await js(`${large} null.x`)) });
  assert.match(stopped, /stopped at a call of write that has succeeded before/);
  assert.deepEqual(made, [1, 2, 2, 3]);
});

test('only the latest 32 failed scripts can be resumed', async (t) => {
  const { js } = withTools(t);
  const ids = [];
  for (let count = 0; count < 33; count++) ids.push(idIn(await js('await tools.write({}); null.x')));
  assert.match((await js('return 1', { resume: ids[0] }))[0], /has expired/);
  assert.equal((await js('return 1', { resume: ids[1] }))[0], '1');
});

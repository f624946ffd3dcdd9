// Results, media, bytes and formats, in JavaScript.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { childFile, folderWith, node, official } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { scratch } from '../support/processes.ts';
import { SHELL } from '../support/shell.ts';
import { ok, sharedServer } from '../support/tcl.ts';

const cwd = scratch();
const folder = folderWith({
  o: { ...node(childFile('obliging')), prefix: '' },
  all: node(official('server-everything')),
});
const server = sharedServer({
  cwd,
  args: [
    ...SHELL,
    '--privileged',
    '--anonymous=basic,shell,gateway,admin',
    '--sandbox=off',
    '--tcl-output-kb=64',
    `--data-dir=${folder}`,
  ],
});

const AsyncFunction = (async () => {}).constructor;
const text = (text) => ({ type: 'text', text });
const IMAGE = { type: 'image', data: 'AP8Q', mimeType: 'image/png', annotations: { priority: 1 } };
const AUDIO = { type: 'audio', data: 'AAEC', mimeType: 'audio/wav' };
const BLOB = { type: 'resource', resource: { uri: 'a:b', blob: 'AQID' } };
const NOTE = { type: 'resource', resource: { uri: 'a:c', text: 'note' } };

const give = (content, more = {}) => `await tools.give(${JSON.stringify({ content, ...more })})`;
const contentOf = async (script) =>
  (await post(server.url, toolCall('bin__js_execute', { script }))).json.result.content;

async function assertGives(cases) {
  for (const [script, expected] of cases) assert.deepEqual(await server.js(script), ok(expected), script);
}

test('a structured result within a text is its text, and its parts are JSON', async () => {
  const result = `const r = ${give([text('two rows')], { structuredContent: { rows: [{ a: 1 }, { toString: 2 }] } })};`;
  await assertGives([
    [`${result} [\`\${r}\`, r + '', String(r), r.toString(), [r].join()].join()`, Array(5).fill('two rows').join()],
    [`${result} 'first ' + r.rows[0]`, 'first {"a":1}'],
    [`${result} r.rows[0].toString = 5; r`, '{"rows":[{"a":1,"toString":5},{"toString":2}]}'],
    [`${result} String({}) + Object.keys(r)`, '[object Object]rows'],
    [`'' + ${give([], { structuredContent: { a: 1 } })}`, '{"a":1}'],
    [`${result} r.rows.pop(); '' + r`, '{"rows":[{"a":1}]}'],
    [`const r = ${give([text('a')], { structuredContent: { content: 'a' } })}; r.content += 'b'; '' + r`, 'ab'],
    ['console.log({ later: tools.echo({text: "a"}) })', '{"later":"[Promise]"}\n'],
    [`'' + await mcp.call('echo', {text: 'raw'})`, 'raw'],
  ]);
});

test("a structured result's text is kept up to 64 KB, or if it is one of its fields", async () => {
  const long = (length, fields) =>
    `const text = 'x'.repeat(${length}); String(await tools.give({content: [{type: 'text', text}], structuredContent: ${fields}})).length`;
  await assertGives([
    [long(65_536, '{}'), '65536'],
    [long(70_000, '{text}'), '70000'],
  ]);
  assert.match((await server.js(long(65_537, '{}'))).text, /This result is an object, and not text/);
  assert.match((await server.js('"a" + tools.echo({text: "a"})')).text, /A promise is not text/);
  assert.match((await server.js('JSON.stringify(tools.echo({text: "a"}))')).text, /holds a promise/);
});

test('images, audio and resources pass through whole', async () => {
  const mixed = [text('before'), IMAGE, text('after')];
  for (const [script, expected] of [
    ...[[IMAGE], [AUDIO], [BLOB], [NOTE], mixed].flatMap((content) => [
      [`return ${give(content)}`, content],
      [`return await mcp.call('give', ${JSON.stringify({ content })})`, content],
      [`(await mcp.call('give', ${JSON.stringify({ content })})).content`, content],
    ]),
    [`console.log('log'); ['one', ${give([IMAGE])}, ${give([NOTE])}]`, [text('log\n'), text('one'), IMAGE, NOTE]],
    [`({n: 1, shots: [${give(mixed)}]})`, [text('{"n":1,"shots":["before\\n[image 1]\\nafter"]}'), IMAGE]],
    [give([IMAGE], { structuredContent: { content: [IMAGE] } }), [IMAGE]],
    [give([AUDIO], { structuredContent: { seconds: 1 } }), [text('{"seconds":1}'), AUDIO]],
    [`({contents: [${JSON.stringify(BLOB.resource)}]})`, [text('{"contents":["[resource 1]"]}'), BLOB]],
    [`await tools.bin__js_execute({script: ${JSON.stringify(give([IMAGE]))}})`, [IMAGE]],
    [`return ${JSON.stringify(IMAGE)}`, [IMAGE]],
    [`await mcp.call('echo', {text: 'a'})`, [text('{"content":[{"type":"text","text":"a"}]}')]],
  ]) {
    assert.deepEqual(await contentOf(script), expected, script);
  }
});

test('the resources of the latest 16 results pass through, and the text of earlier ones', async () => {
  const script = (count) => `const all = [];
    for (let n = 0; n < ${count}; n++) all.push(await tools.give({content: [{type: 'resource', resource: {uri: 'a:b', text: 'n' + n}}]}));
    all[0]`;
  assert.equal((await contentOf(script(16)))[0].type, 'resource');
  assert.deepEqual(await contentOf(script(17)), [text('n0')]);
});

test('a result with media is still its text, and can be an argument', async () => {
  const shot = `const shot = ${give([text('{"a":1}'), IMAGE])};`;
  await assertGives([
    [
      `${shot} console.log(shot); [JSON.parse(shot).a, shot.data, shot.mimeType, shot.bytes]`,
      '{"a":1}\n[image: return this result to see it, or read its .data]\n[1,"AP8Q","image/png",[0,255,16]]',
    ],
    [`${shot} tools.show({image: shot})`, JSON.stringify({ image: IMAGE })],
    [`${shot} tools.show({body: shot, encoding: 'base64'})`, '{"body":"AP8Q","encoding":"base64"}'],
    [`typeof ${give([NOTE])}`, 'string'],
  ]);
});

test('a block whose data is not base64 is an error', async () => {
  const { text, isError } = await server.js(
    '({type: "image", data: "data:image/png;base64,AP8Q", mimeType: "image/png"})',
  );
  assert.match(text, /must be base64/);
  assert.ok(isError);
});

test("what a file tool warns of reaches the script's caller, and not its data", async () => {
  writeFileSync(join(cwd, 'excel.csv'), 'name\nZo\xeb\n', 'latin1');
  const [read, remark] = await contentOf('tools.read_file({path: "excel.csv"})');
  assert.deepEqual(read, text('name\nZo\ufffd\n'));
  const [advice] = /new TextDecoder.*\)/.exec(remark.text);
  const decoded = advice.replace('…', 'await tools.read_file({path: "excel.csv", encoding: "base64"})');
  await assertGives([[`CSV.parse(${decoded})`, '[{"name":"Zoë"}]']]);
  const twins = `for (const path of ['caf\u00e9', 'cafe\u0301']) await tools.write_file({path, content: "it's it\u2019s"});
    await tools.edit_file({path: 'caf\u00e9', edits: [{old_text: "it's", new_text: 'x'}], replace_all: true}); 'done'`;
  assert.match((await contentOf(twins))[1].text, /is a new file.*\nIn 'caf\u00e9': /);
});

test('the file tools read and write bytes', async () => {
  for (const content of [
    give([IMAGE]),
    give([IMAGE], { structuredContent: { content: [IMAGE] } }),
    JSON.stringify({ content: [text('a'), IMAGE] }),
    '{contents: [{uri: "a:b", blob: "AP8Q"}]}',
    'Uint8Array.of(0, 255, 16)',
    'Uint8Array.of(0, 255, 16).buffer',
  ]) {
    const script = `await tools.write_file({path: 'bytes.bin', content: ${content}});
      Uint8Array.fromBase64(await tools.read_file({path: 'bytes.bin', encoding: 'base64'}))`;
    assert.deepEqual(await server.js(script), ok('[0,255,16]'));
    assert.deepEqual([...readFileSync(join(cwd, 'bytes.bin'))], [0, 255, 16]);
  }
});

test("a REST API's failure has its status and headers, and mcp.call has them for any reply", async () => {
  const _meta = { 'pinion/http': { status: 429, headers: { 'retry-after': '3' } } };
  await assertGives([
    [
      `try { ${give([text('slow')], { isError: true, _meta })} } catch (e) { console.log(e); [e.status, e.headers] }`,
      'Error: slow {"status":429}\n[429,{"retry-after":"3"}]',
    ],
    [`(await mcp.call('give', ${JSON.stringify({ content: [], _meta })}))._meta['pinion/http'].status`, '429'],
  ]);
});

test('a script reads resources, prompts and kept results', async () => {
  await server.call('sbin__mcp_connect', { server_id: 'all' });
  await assertGives([
    ['const [{uri}] = await mcp.resources(); typeof (await mcp.readResource(uri)).contents[0].text', 'string'],
    [
      `const {name} = (await mcp.prompts()).find(({name}) => name.endsWith('args-prompt'));
      (await mcp.getPrompt(name, {city: 1066})).messages[0].content.text.includes('1066')`,
      'true',
    ],
  ]);
  assert.match((await server.js('\nawait mcp.readResource("no:such")')).text, /^Error at line 2: \S/);
  assert.match((await server.js('await mcp.readResource({uri: "a"})')).text, /must be a string/);
  const [id] = /result_[\w-]+/.exec((await server.js('"x".repeat(70_000)')).text);
  await assertGives([[`(await mcp.result('${id}')).length`, '70000']]);
});

test('CSV and YAML are read and written', async () => {
  await assertGives([
    [String.raw`CSV.parse('\ufeffzip;name\r\n03135;"a;b"\r\n\r\n')`, '[{"zip":"03135","name":"a;b"}]'],
    [`CSV.parse(${give([text('a\n1')], { structuredContent: { content: 'a\n1' } })})`, '[{"a":"1"}]'],
    [
      `CSV.parse(CSV.stringify([{a: 'x,"y"', b: 2n ** 64n}]), {header: false})`,
      String.raw`[["a","b"],["x,\"y\"","18446744073709551616"]]`,
    ],
    [String.raw`YAML.parse('a: [1, no]\nid: 18446744073709551616')`, '{"a":[1,"no"],"id":18446744073709551616}'],
    [String.raw`YAML.parseAll('1\n---\n2')`, '[1,2]'],
    [
      String.raw`CSV.stringify(CSV.parse('name,2024,2023\n"a,""b",3,4\nc,5,6').map((row) => ({...row, sum: 7})))`,
      'name,2024,2023,sum\n"a,""b",3,4,7\nc,5,6,7\n',
    ],
    [
      String.raw`YAML.stringify(YAML.parse('a: !Ref b\nc: !If [d]\nmode: 0644'))`,
      'a: !Ref b\nc: !If\n  - d\nmode: "0644"\n',
    ],
    ['YAML.stringify({"=": "=", rate: 1e-7, "!": {"!=": "a"}})', '"=": "="\nrate: 1.0e-7\n"!":\n  "!=": a\n'],
    ['YAML.stringify({a: new Set(["1"])})', 'a:\n  - "1"\n'],
  ]);
  assert.match((await server.js('CSV.parse(await tools.shell_run({command: "echo a"}))')).text, /command's \.output/);
  assert.match((await server.js('CSV.parse(undefined)')).text, /CSV.parse takes a string/);
  assert.match((await server.js('\nYAML.parse("a: [")')).text, /^Error at line 2/);
});

test("hashes and HMAC give what Node's WebCrypto gives", async () => {
  const start = `const bytes = (text) => new TextEncoder().encode(text);
    const keyFor = (hash, usages, secret = 'key') => crypto.subtle.importKey('raw', bytes(secret), {name: 'HMAC', hash}, false, usages);
    const key = await keyFor('SHA-256', ['sign', 'verify']);
    const signature = await crypto.subtle.sign('HMAC', key, bytes('é'));`;
  for (const expression of [
    ...['"SHA-1"', '"sha-256"', '{name: "SHA-384"}', '"SHA-512"'].map(
      (name) => `[...new Uint8Array(await crypto.subtle.digest(${name}, bytes('xé').subarray(1)))]`,
    ),
    '[...new Uint8Array(signature)]',
    `[...new Uint8Array(await crypto.subtle.sign({name: 'hmac'}, await keyFor({name: 'SHA-1'}, ['sign']), bytes('')))]`,
    `await Promise.all(['é', 'e'].map((text) => crypto.subtle.verify('HMAC', key, signature, bytes(text))))`,
    `await crypto.subtle.digest('SHA-256', 'text').catch(({name}) => name)`,
    `await keyFor('SHA-256', ['sign'], '').catch(({name}) => name)`,
    `await crypto.subtle.sign('HMAC', await keyFor('SHA-256', ['verify']), bytes('')).catch(({name}) => name)`,
  ]) {
    const script = `${start}\nreturn JSON.stringify(${expression})`;
    assert.deepEqual(await server.js(script), ok(await new AsyncFunction(script)()), expression);
  }
});

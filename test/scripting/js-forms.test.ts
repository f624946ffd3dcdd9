// Scripts as models write them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADMIN, newTool, ok, sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: ADMIN });

async function assertGives(cases) {
  for (const [script, expected] of cases) assert.deepEqual(await server.js(script), ok(expected), script);
}

test('a lone function runs exactly once, however it is written', async () => {
  const body = '{\n  console.log("ran");\n  return await tools.echo({ text: "main" });\n}';
  const forms = [
    'async () => BODY',
    '// Does it.\nasync () => BODY;\n// The end',
    '(async () => BODY)',
    'async function () BODY',
    '/* Typed. */\nasync function (): Promise<string> BODY',
    'const options = { run: 1 };\nasync function run() BODY',
    'async ({ tools: all }) => (all.echo, (async () => BODY)())',
    'async function main() BODY',
    'async function fetchAll()\nBODY',
    'async function main() BODY\nmain()',
    'async function main() BODY main();',
    'async function main() BODY\nawait main();',
    'async function main() BODY\nreturn main();',
    'async function main() BODY\nmain',
    'async function main() BODY\nmain().catch(console.error);',
    'main()\nasync function main() BODY',
    '"use strict";\nconst NAME = "run"; // run\nconst twice = (n) => 2 * n;\nasync function run(n = twice(1)) BODY',
    'await 1;\nfunction spare() {}\nasync function main() BODY',
    'const main = async () => BODY',
    'const run = async function () BODY;\nrun();',
    'const run = async () => BODY\n(async () => await run())()',
    '(async () => BODY)()',
    ';(async function () BODY)();',
    '(async function () BODY())',
    'await (async () => BODY)();',
    'export default async function () BODY',
    'export default async () => BODY;\nconst later = 1;',
    'export default async function run() BODY\nfunction spare() {}',
    'export default async function run() BODY\nawait run();',
    'const run = async () => BODY;\nexport default run;',
    'const run = async () => BODY;\nawait run();\nexport default run;',
    'export async function main() BODY',
    'export const run = async () => BODY;\nreturn run();',
    'async function run() BODY\nexport { run };',
    'module.exports = async () => BODY;',
    'async (tools) => BODY',
    'async function main({ tools, console }) BODY',
    'async (_unused) => BODY',
    'interface A { a: 1 }\nenum B { b }\nasync function run(): Promise<{ a: 1 } | string> BODY',
    'export default async (): Promise<string> => BODY',
    '```typescript\nasync () => BODY\n```',
    '```js title="a.js"\nasync () => BODY\n```',
    '```async () => BODY```',
    'async function main() BODY\nif (typeof require !== "undefined" && require.main === module) main();',
    'async function main() BODY\nif (import.meta.main) { await main() }',
  ];
  await assertGives(forms.map((form) => [form.replace('BODY', body), 'ran\nmain']));
  await assertGives([
    ['async () => {\nreturn 1 }', '1'],
    ['() => 2', '2'],
    ['function count(n = 3) { return n && 1 + count(n - 1) }', '3'],
    ['async function main() { console.log("once") }\nconst done = await main()', 'once\n'],
    ['await tools.echo({text: "a"});\nfunction spare() { throw 1 }', 'a'],
    ['const a = await 1;\nfunction spare() { throw 1 }', ''],
  ]);
});

test('a function that cannot be called for its writer is an error', async () => {
  for (const [script, pattern] of [
    ['function add(a, b) { return a + b }', /was not called, as it needs "a"/],
    ['async ({ path }) => path', /needs "path"/],
    ['function one() {}\nfunction other() {}', /defines one, other, but calls none/],
    ['export default { async fetch() {} }', /function fetch was not called/],
    ['export default async () => {\n  null.x;\n}', /^Error at line 2: TypeError.*\n {4}> null.x;/],
    ['export default async () => {\n  let a = ;\n}', /^Error at line 2: SyntaxError/],
    ['export default () => { let a = ; }', /^Error at line 1: SyntaxError/],
    ['export { a } from "b"', /There are no modules here/],
  ]) {
    const { text, isError } = await server.js(script);
    assert.match(text, pattern, script);
    assert.ok(isError, script);
  }
});

test("the last expression has the value that Node's eval gives", async () => {
  for (const script of [
    'const a = 2; a',
    'const a = 2\na + 1 // and a comment\n/* return 5 */',
    'const list = [1, 2]\nlist\n  .map((n) => n * 2)\n  .join()',
    'const a = 6\na\n/ 2 /\n3',
    'let a = 1\na\n++a',
    'let a = 1\na++\na',
    'let a; a = 5',
    '`a;\nreturn 1`',
    '1 // a; return 2',
    '(() => { 1; return 2 })()',
    'const a = 1; if (a) { a } else { 0 }',
    '1, 2',
    'const a = 1;\na > 0\n  ? "yes"\n  : "no";;',
    '"a"\nin { a: 1 }',
    `const a = "; return }"; \`\${a}\n\${[1].map((n) => \`{\${n}\`)};\``,
    'const a = /[/"}(]\\//; a.source',
    'if (1) /\'/.test("\'")',
    'const a = { return: 4 }; a.return / 2 / 1',
    'const a = 0; if (a) { "one" } else if (a === 0) "two"; else { "three" }',
    'try { JSON.parse("{") } catch ({ name }) { name } finally { "not this" }',
    'for (const n of [1]) { n }\n[3, 4].length',
    'let n = 0; do n++; while (n < 2)\nn',
    'outer: for (;;) break outer\n7',
    'class A { b = 1 }\nnew A().b',
    'const größe = 3\ngröße',
    '{ const a = 1; a + 1 }',
    'function f() { return 1 }\nf() + 1',
    'typeof\nundefined',
    '6 * 7 // and a comment',
    '/* A block. */ if (1) 2',
    'let [a] = [1], b = a\nb',
    'switch (2) { case 1: "one"; break; case 2: "two"; break; default: "more" }',
    'switch (1) { case 1: { const a = "one"\na\nbreak }\ncase 2: "two" }',
    'switch (1) { case 0: case 1: "one"; case 1 ? 2 : 3: "two"; default: break }',
    'let sum = 0; for (const n of [1, 2, 3]) sum += n',
    'let n = 0; while (true) { if (++n > 2) { n * 10; break } }',
    'let n = 0; do { n += 2 } while (n < 5)',
    'rows: for (const a of [1, 2]) cells: for (const b of [3, 4]) { a * b; continue cells }',
    'for (const n of [1, 2]) try { if (n > 1) throw n; "fine" } catch (thrown) { thrown }',
    'try { for (const key in { a: 1 }) key } finally { 0 }',
  ]) {
    // biome-ignore lint/security/noGlobalEval: Node is the reference.
    assert.deepEqual(await server.js(script), ok(String(globalThis.eval(script))), script);
  }
});

test('the last expression is awaited, may be an object, and drops no work', async () => {
  await assertGives([
    ['await tools.echo({text: "a"})', 'a'],
    ['tools.echo({text: "a"})', 'a'],
    ['const a = 1, b = 2\n{ a, b }', '{"a":1,"b":2}'],
    ['Promise.resolve({ a: 1 })', '{"a":1}'],
    ['[tools.echo({text: "a"}), 1]', '["a",1]'],
    ['new Set<number>([1]).size', '1'],
    ['{ a: 1 }', '{"a":1}'],
    ['const n: number = 2;\n({ n } as object)', '{"n":2}'],
    ['["a", "b"].map((text) => tools.echo({ text }))', '["a","b"]'],
    ['if (!1) return "early";\n"late"', 'late'],
    ['setTimeout(() => console.log("late"), 5); 1', 'late\n1'],
    ['setTimeout(() => console.log("late"), 5)', 'late\n'],
    ['globalThis.kept = () => null.x', ''],
    ['for (const text of ["a", "b"]) await tools.echo({ text })', 'b'],
    ['for await (const n of [1, 2]) { n * 2 }', '4'],
    ['let sum = 0;\nfor (const n of [1, 2]) { sum += n; console.log(sum) }', '1\n3\n'],
    ['for (const n of [1, 2]) { if (n > 1) console.log(n); else n }', '2\n'],
    ['for (const n of [1, 2]) { if (n > 1) return "early"; n }', 'early'],
    ['try { await tools.echo({}) } catch { ({ failed: true }) }', '{"failed":true}'],
    ['const a = {}; a.self = a; a', '{"self":"[Circular]"}'],
    ['tools.echo.bind', '[Function bind]'],
  ]);
});

test('a bracket too many is a syntax error, and nothing runs', async () => {
  for (const rest of ['}); (function(){', '}); (async function(){', '}, async function(){', '}\n{', '}', '})']) {
    const { text } = await server.js(`console.log("ran");\n${rest}\nconsole.log("ran")`);
    assert.match(text, /^Error at line 2: SyntaxError: the script has one } too many/, rest);
  }
});

test('performance.now() counts from the start of the script, or of its session', async () => {
  const before = Date.now();
  const read = async () => JSON.parse((await server.js(script, { session: 'clock' })).text);
  const script = 'await new Promise((resolve) => setTimeout(resolve, 20)); [performance.now(), performance.timeOrigin]';
  const [[first, origin], [second]] = [await read(), await read()];
  const elapsed = Date.now() - before;
  // The server's clock and this one may differ by a little.
  assert.ok(first >= 20 && second >= first + 20 && second < elapsed + 1000, `${first}, ${second}, ${elapsed}`);
  assert.ok(Math.abs(origin - before) < elapsed + 1000);
});

test('a saved tool gives only what it returns', async () => {
  for (const script of ['1 + 1', 'async function main() { console.log("ran") }']) {
    assert.deepEqual(await server.call(await server.add(script, { language: 'js' })), ok(''));
  }
});

test('saving a script that relies on its last expression or lone function gives a warning', async () => {
  const add = async (script) => (await server.call('sbin__tcl_tool_add', newTool(script, { language: 'js' }))).text;
  for (const script of ['args.n * 2', 'async function main() { return 5 }', 'async ({ n }: any) => n']) {
    assert.match(await add(script), /added successfully.*\nIts script ends without return/, script);
  }
  assert.match(await add('export default async (args) => 1'), /not saved.*exports nothing/);
  for (const script of ['return 1', 'console.log(1)', 'for (const n of [1]) if (n) return 1; else return 2']) {
    assert.doesNotMatch(await add(script), /without return/, script);
  }
});

test('a variable that a session has not kept gets advice', async () => {
  await server.js('const lost = 1', { session: 'advice' });
  assert.match(
    (await server.js('lost', { session: 'advice' })).text,
    /not defined\. A session keeps only .* globalThis/,
  );
});

test('a script of any shape is read in one pass', async () => {
  for (const piece of ['"\\', '/*', '(/[', '`${', 'a\n']) {
    const { isError, text } = await server.js(piece.repeat(100_000));
    assert.ok(isError);
    assert.doesNotMatch(text, /time limit|crashed/, piece);
  }
});

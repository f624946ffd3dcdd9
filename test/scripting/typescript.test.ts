import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { withTypeArgumentsMarked } from '../../src/scripting/js/typescript.ts';
import { ROOT, scratch } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { ok, sharedServer } from '../support/tcl.ts';
import { typedPrograms } from './typed-programs.ts';

const server = sharedServer();
const AsyncFunction = (async () => {}).constructor;

/** Gives each program as tsc writes it, from one run. */
function compiled(programs) {
  const folder = scratch();
  for (const [at, program] of programs.entries()) {
    writeFileSync(join(folder, `${at}.ts`), `async function main() {${program}\n}`);
  }
  const compilerOptions = { target: 'es2024', noCheck: true, types: [], moduleDetection: 'legacy' };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const { stdout, status } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), { cwd: folder, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
  return programs.map((_, at) => `${readFileSync(join(folder, `${at}.js`), 'utf8')}; return main()`);
}

test('generated TypeScript gives what tsc and Node give, and keeps its lines', async () => {
  const programs = typedPrograms(1, 200).map((program) => `${program}\nthrow new Error(JSON.stringify(out))`);
  for (const [at, javaScript] of compiled(programs).entries()) {
    const { name, message } = await new AsyncFunction(javaScript)().catch((error) => error);
    assert.equal(name, 'Error', `${message}\n${programs[at]}`);
    const expected = `Error at line ${programs[at].split('\n').length}: ${message}`;
    assert.equal((await server.js(programs[at])).text.split('\n')[0], expected, programs[at]);
  }
});

test('generated comparisons that look like type arguments give what Node gives', async () => {
  const { pick } = seeded(2);
  const name = () => pick(['a', 'b', 'Max', 'o.x', 'string']);
  for (let count = 0; count < 100; count++) {
    const gap = () => pick(['', '', ' ', '\n', '/**/']);
    const middle = pick([() => `${name()},${gap()}${name()}`, name, () => `${name()} | 1`, () => `b, ${name()}`])();
    const expression = `${name()}${gap()}<${gap()}${middle}${gap()}>${gap()}${pick(['(a)', '(0, b)', '`1`', '\nb'])}`;
    const script = `const { a, b = 2 } = { a: 1 }, Max = 3, o = { x: 0 }, string = 4; return [${expression}, a<b, b>(a)]`;
    assert.deepEqual(await server.js(script), ok(JSON.stringify(await new AsyncFunction(script)())), script);
  }
});

test('type arguments are known as such in a script that has no other types', async () => {
  for (const [script, expected] of [
    ['return new Set<\nDate\n>([1, 2]).size', '2'],
    ['return new Set<string> ([1, 2]).size', '2'],
    ['return new Map<string, number>().size', '0'],
    ['const string = 1; return new Map<string, Array<number>>([[1, 2]]).size', '1'],
    ['return Array.from<URL>([7])', '[7]'],
    ['return [7].map<T>(Number)', '[7]'],
    ['return Array.from<K, V>([7], Number)', '[7]'],
    ['const id = (a) => a; return id<T>(3)', '3'],
    ['class A {}; return [1].map<A>(String)', '["1"]'],
    ['return await tools.echo<Row /* ; */>({ text: "a" })', 'a'],
    ['return [1].map<"a;b" | string>(String)', '["1"]'],
    ['import type { A } from "a"\nexport interface B {}\nnamespace N { export type C = 1 }\nreturn 1', '1'],
    ['return `<b>(1)</b>` + /(?<n>(a))/.exec("a").groups.n', '<b>(1)</b>a'],
  ]) {
    assert.deepEqual(await server.js(script), ok(expected), script);
  }
});

test('what cannot be run as tsc would, or could mean two things, is refused with the fix', async () => {
  for (const [script, message] of [
    ['\nclass A { z = this.x + 1; constructor(public x: number) {} }', /line 2: .*this.x is used before.*constructor/],
    ['let n = 1\nnamespace N { n = 5 }', /line 2: .*namespace may hold only types/],
    ['namespace A.B { export const n = 5 }', /namespace may hold only types/],
    ['const d = (c: any) => c\n@d class A {}', /line 2: .*Decorators/],
    ['class A { accessor x: number = 1 }', /SyntaxError/],
    ['class A extends Map { constructor(public x) { if (x) super() } }', /super/],
    ['return [1<2, 3>(0)]', /type arguments, or comparisons.*parentheses/],
    ['return [a<b, c>(d)]', /type arguments, or comparisons/],
    ['const a = 1, b = 2; return [new Set<string>([]), [a<b, b>(a)]]', /type arguments, or comparisons/],
    ['export * from "a"; let a: number', /no modules/],
  ]) {
    const { text, isError } = await server.js(script);
    assert.ok(isError, script);
    assert.match(text, message);
  }
});

test('ordinary comparisons and arrows need no second look', () => {
  for (const script of ['for (let i = 0; i < n; i++) if (x > (y)) f(() => (z))', 'a < b && c > (d)', 'a < b, c > d']) {
    assert.equal(withTypeArgumentsMarked(script), undefined, script);
  }
});

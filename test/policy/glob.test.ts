import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseExact } from '../../src/base/exact-json.ts';
import { expandChoices, Glob } from '../../src/base/glob.ts';
import { Condition } from '../../src/policy/condition.ts';
import { seeded } from '../support/random.ts';

const PLACES = { root: '/root', home: '/home/kim', realPath: (path) => path };
const met = (isAllowing, name, glob, args, schema = {}, path = undefined) =>
  new Condition(name, expandChoices(glob), isAllowing, PLACES).isMet(args, schema, path);

test('a glob fits just what the same regular expression does', () => {
  const { pick, several } = seeded(1);
  const PARTS = { a: 'a', b: 'b', '.': '\\.', '😀': '😀', '?': '[^/]', '\\*': '\\*', 'a*': 'a[^/]*', 'b**a': 'b.*a' };
  Object.assign(PARTS, { '/': '/', '/**/': '/(.*/)?', '[a-b]': '[ab]', '[!a]': '[^a/]', '{a,b.,}': '(a|b\\.|)' });
  let fitting = 0;
  for (let round = 0; round < 20_000; round++) {
    const parts = several(4, () => pick(Object.keys(PARTS)));
    const text = several(5, () => pick([...'aab/.*\n😀'])).join('');
    const expected = new RegExp(`^${parts.map((part) => PARTS[part]).join('')}$`, 'su').test(text);
    const fits = expandChoices(parts.join('')).some((glob) => new Glob(glob, '/').fits(text));
    assert.equal(fits, expected, JSON.stringify([parts, text]));
    fitting += Number(fits);
  }
  assert.ok(fitting > 500);
});

test('a glob that would make a regular expression backtrack for ever gets its answer', () => {
  assert.equal(new Glob(`${'*a'.repeat(20)}?b`).fits('a'.repeat(100_000)), false);
});

test('in doubt, a rule that allows does not fit, and one that denies does', () => {
  // The glob, the value, whether it is allowed, and whether it is denied.
  for (const [glob, value, ...expected] of [
    ['rm *', 'rm -rf /a/.b', true, true],
    ['rm *', 'RM x', false, false],
    ['rm *', 'ls\n  rm x\r\nls', false, true],
    ['ls*', 'ls\nrm x', false, true],
    ['ls*', 'ls\rrm x', false, true],
    ['ls**', 'ls\nrm x', true, true],
    ['/safe/**', '/safe/../etc', false, true],
    ['/etc/**', '/safe/..//etc/./passwd', false, true],
    ['1000', 1e3, true, true],
    ['true', true, true, true],
    ['null', null, true, true],
    ['a*', ['ab', ['ac']], true, true],
    ['a*', ['ab', ['x']], false, true],
    ['a*', [], false, false],
    ['a*', { x: 'ab' }, false, true],
    ['a*', { ab: 'x' }, false, true],
    ['*', undefined, false, false],
  ]) {
    const verdicts = [true, false].map((isAllowing) => met(isAllowing, 'v', glob, { v: value }));
    assert.deepEqual(verdicts, expected, JSON.stringify([glob, value]));
  }
});

test('a number is judged by its value, however it is written', () => {
  for (const [glob, written, ...expected] of [
    ['9007199254740993', '9007199254740993', true, true],
    ['9007199254740993', '9007199254740993.0', true, true],
    ['9007199254740993', '9.007199254740993e15', true, true],
    ['9007199254740993', '90071992547409930E-1', true, true],
    ['9007199254740993', '9007199254740992', false, false],
    ['9007199254740992', '9007199254740993', false, true],
    ['1234567890123456800', '1234567890123456800.0', true, true],
    ['1000', '1000.00000000000000001', false, true],
    ['1000000000000000000000', '1e21', true, true],
    ['-0.0000001', '-1.0e-7', true, true],
    ['12.5', '0.01250e+3', true, true],
    ['0', '-0.0', true, true],
    ['1*', '1e999999999', true, true],
  ]) {
    const args = parseExact(`{"v":${written}}`);
    const verdicts = [true, false].map((isAllowing) => met(isAllowing, 'v', glob, args));
    assert.deepEqual(verdicts, expected, `${glob} ${written}`);
  }
});

test('a rule that denies fits an accent however it is spelled', () => {
  const spellings = ['caf\u00e9', 'cafe\u0301'];
  for (const glob of spellings) {
    for (const text of spellings) {
      assert.deepEqual([met(false, 'v', glob, { v: text }), met(true, 'v', glob, { v: text })], [true, glob === text]);
    }
  }
  assert.deepEqual(
    ['\u00e8', 'e'].map((v) => met(false, 'v', '[\u00e0-\u00e9]', { v })),
    [true, false],
  );
});

test('an argument may be a field, a default, or nested very deeply', () => {
  assert.ok(met(false, 'edits.text', 'x', { edits: [{ text: 'a' }, { text: 'x' }] }));
  assert.ok(met(false, 'a.b', 'x', { 'a.b': 'decoy', a: { b: 'x' } }));
  assert.ok(!met(true, 'edits.text', 'x', { edits: [{ text: 'x' }, {}] }));
  assert.ok(met(false, 'mode', 'wipe', {}, { properties: { mode: { default: 'wipe' } } }));
  const $defs = { Mode: { default: 'wipe' }, Job: { properties: { mode: { $ref: '#/$defs/Mode' } } } };
  const job = { anyOf: [{ $ref: '#/$defs/Job' }, { type: 'null' }] };
  const schema = { $defs, allOf: [$defs.Job], properties: { job, jobs: { items: job }, set: { ...job, default: {} } } };
  for (const [name, args, isDenied, isAllowed] of [
    ['mode', {}, true, true],
    ['job.mode', { job: {} }, true, true],
    ['job.mode', { job: { mode: 'keep' } }, false, false],
    ['job.mode', {}, true, false],
    ['set.mode', {}, true, true],
    ['jobs.mode', { jobs: [{ mode: 'keep' }, {}, {}] }, true, false],
  ]) {
    const verdicts = [false, true].map((isAllowing) => met(isAllowing, name, 'wipe', args, schema));
    assert.deepEqual(verdicts, [isDenied, isAllowed], `${name} of ${JSON.stringify(args)}`);
  }
  assert.ok(!met(false, 'constructor', '*', {}));
  assert.ok(met(false, 'v', 'x', JSON.parse(`{"v":${'['.repeat(30_000)}"x"${']'.repeat(30_000)}}`)));
});

test("a file tool's glob starts at the root or the home, and a denial covers all under it", () => {
  for (const [glob, real, ...expected] of [
    ['/srv/*', '/srv/.a', true, true],
    ['/srv/*', '/srv/a/b', false, true],
    ['/srv/**', '/srv', true, true],
    ['/srv/', '/srv/a\nb', false, true],
    ['/srv', '/srv2', false, false],
    ['*.md', '/root/a/b.md', true, true],
    ['**/.env', '/other/.env', true, true],
    ['out/**', '/root/out/a', true, true],
    ['out/**', '/root/x/out/a', false, true],
    ['./out/**', '/root/x/out/a', false, false],
    ['~/{a,b}/**', '/home/kim/b/c', true, true],
    ['*', '/root/a/b', true, true],
  ]) {
    const verdicts = [true, false].map((isAllowing) => met(isAllowing, 'path', glob, {}, {}, { real, written: real }));
    assert.deepEqual(verdicts, expected, `${glob} ${real}`);
  }
});

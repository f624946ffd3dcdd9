import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseExact, stringifyExact } from '../../src/base/exact-json.ts';
import { Account, Budget } from '../../src/core/budget.ts';
import { Caller, Owner } from '../../src/core/caller.ts';
import { CallContext } from '../../src/core/context.ts';
import { KeptResults } from '../../src/core/kept-results.ts';
import { textResult } from '../../src/core/result.ts';
import { shapeOfResult } from '../../src/core/shape.ts';

const MB = 2 ** 20;
const EXPIRED = /has expired, or was never kept for this credential/;

function setUp() {
  const budget = new Budget(16 * MB);
  const kept = new KeptResults();
  const contextOf = (id, owner) => new CallContext(new Caller(new Account(budget, id), ['basic'], { owner }));
  const context = contextOf('kim');
  const keep = (result, by = context) => /result_\w+/.exec(kept.keep(result, by))[0];
  return { budget, kept, contextOf, context, keep };
}

test('a kept result comes back whole, for its credential alone, and counts until that ends', () => {
  const { budget, kept, contextOf, context, keep } = setUp();
  const json = '{"content":[],"structuredContent":{"id":12345678901234567890}}';
  const run = context.caller.owner.child('run');
  const id = keep(parseExact(json), contextOf('kim', run));
  run.end();
  assert.equal(stringifyExact(kept.open(id, context)), json);
  assert.equal(budget.memory.heldBy('kim'), 2 * json.length);
  assert.throws(() => kept.open(id, contextOf('lee')), EXPIRED);
  assert.throws(() => kept.open(id, contextOf('kim', new Owner([], 'http://localhost:1'))), EXPIRED);
  context.caller.owner.end();
  assert.throws(() => kept.open(id, contextOf('kim')), EXPIRED);
  assert.equal(budget.memory.used, 0);
});

test('a result is kept for 30 minutes after its last use', (t) => {
  let now = 0;
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(performance, 'now', () => now);
  const pass = (minutes) => {
    now += minutes * 60_000;
    t.mock.timers.tick(minutes * 60_000);
  };
  const { budget, kept, context, keep } = setUp();
  const id = keep(textResult('a'));
  for (let use = 0; use < 2; use++) {
    pass(29);
    assert.deepEqual(kept.open(id, context), textResult('a'));
  }
  pass(31);
  assert.throws(() => kept.open(id, context), EXPIRED);
  assert.equal(budget.memory.used, 0);
});

test('a credential keeps 100 results, in a quarter of the budget', () => {
  const { kept, contextOf, context, keep } = setUp();
  const other = contextOf('lee');
  const others = keep(textResult('a'), other);
  const small = Array.from({ length: 101 }, () => keep(textResult('a')));
  assert.throws(() => kept.open(small[0], context), EXPIRED);
  assert.ok(kept.open(small[1], context));
  const large = [1, 2].map(() => keep(textResult('a'.repeat(1.5 * MB))));
  assert.throws(() => kept.open(large[0], context), EXPIRED);
  const tooLarge = textResult('a'.repeat(3 * MB));
  assert.equal(kept.abridge(tooLarge, context, 1024), tooLarge);
  assert.ok(kept.open(large[1], context) && kept.open(others, other));
});

test('a preview fits its limit, whatever the result', () => {
  const { kept, context } = setUp();
  const wide = Object.fromEntries(Array.from({ length: 999 }, (_, index) => [`${'\u6f22'.repeat(50)}${index}`, [{}]]));
  for (const result of [textResult('\u{1f600}'.repeat(9999)), { content: [], structuredContent: wide }]) {
    const preview = kept.keep(result, context, 1024);
    assert.ok(Buffer.byteLength(preview) <= 1024 && preview.isWellFormed() && !preview.includes('\ufffd'), preview);
  }
});

test('a shape says what a script would get', () => {
  const value = {
    items: [
      { id: 1, tags: ['a'] },
      { id: null, tags: [], 'due at': 'x' },
    ],
    total: 2,
  };
  const shape = '{items: [2 × {id: number | null, tags: [string], "due at"?: string}], total: number}';
  assert.equal(shapeOfResult({ content: [], structuredContent: value }, 200), shape);
  assert.equal(shapeOfResult(textResult(JSON.stringify(value)), 200), `JSON text (use JSON.parse) of ${shape}`);
  assert.equal(shapeOfResult({ content: [], structuredContent: value }, 40), '{items: [2 × {…}], total: number}');
  assert.equal(shapeOfResult(textResult('[a]\nb\n'), 200), 'text of 2 lines: "[a]\\nb\\n"');
  assert.equal(shapeOfResult(textResult('Found: [1]'), 36), 'text of 1 line: "Found:"…');
});

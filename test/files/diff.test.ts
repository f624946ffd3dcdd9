import assert from 'node:assert/strict';
import { test } from 'node:test';
import { applyPatch } from 'diff';
import { seededBelow } from '../../bench/soak/random.ts';
import { diffOf } from '../../src/files/diff.ts';

test('a change deep in a file has its own line numbers and three lines around it', () => {
  const before = Array.from({ length: 1000 }, (_, index) => `line ${index + 1}\n`).join('');
  assert.equal(
    diffOf('f', before, before.replace('line 500\n', 'new\n'), 10_000),
    '--- f\n+++ f\n@@ -497,7 +497,7 @@\n line 497\n line 498\n line 499\n-line 500\n+new\n line 501\n line 502\n line 503\n',
  );
});

test('any diff turns the old text into the new, at the lines that it names', () => {
  const below = seededBelow(7);
  const text = (parts) => Array.from({ length: parts }, () => ['a', 'b\n', '\n', 'é\n', 'cd\n'][below(5)]).join('');
  for (let round = 0; round < 500; round++) {
    const before = text(below(150));
    let after = before;
    for (let edits = 1 + below(3); edits > 0; edits--) {
      const at = below(after.length + 1);
      after = after.slice(0, at) + text(below(4)) + after.slice(at + below(6));
    }
    const diff = diffOf('f', before, after, 10_000);
    const lines = before.split('\n');
    assert.equal(applyPatch(before, diff), after);
    for (const [, start, first] of diff.matchAll(/^@@ -(\d+).*\n[ -](.*)/gm)) assert.equal(lines[start - 1], first);
  }
});

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { test } from 'node:test';
import { shownConstant } from '../../scripts/docs/constants.ts';
import { pagesWithTables, withFreshTables } from '../../scripts/docs/pages.ts';
import { TABLES } from '../../scripts/docs/tables.ts';

const pages = pagesWithTables().map((page) => [basename(page), readFileSync(page, 'utf8')]);

for (const [name, text] of pages) {
  test(`the tables of ${name} are those of the code`, () => {
    assert.equal(text, withFreshTables(text), `docs/${name} is stale. Run make docs.`);
  });
}

test('every table has a place in the manual, where a stale one is written anew', () => {
  for (const table of Object.keys(TABLES)) {
    const mark = `<!-- generated: ${table} -->`;
    assert.ok(
      pages.some(([, text]) => text.includes(mark)),
      table,
    );
  }
  assert.match(withFreshTables('<!-- generated: settings -->\nstale\n<!-- end -->'), /-->\n\n\| Flag .*`--port N`/s);
});

test('a limit is read from its constant, in the unit that its name gives', () => {
  assert.equal(shownConstant('transport/http/engine.ts', 'MAX_HEADER_BYTES'), '16 KB');
  assert.equal(shownConstant('transport/http/plain-connection.ts', 'STALLED_READER_MS'), '20 s');
  assert.equal(shownConstant('policy/rules.ts', 'MAX_WAIT_S'), '10 minutes');
  assert.equal(shownConstant('policy/rules.ts', 'MAX_RULES'), '10,000');
  assert.throws(() => shownConstant('policy/rules.ts', 'ABSENT'), /has no constant ABSENT/);
});

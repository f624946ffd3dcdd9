// Each row of a table in test/promises.md is a promise, and links to a test that holds it:
//
//   | What is promised | [test](auth/access.test.ts "part of the test's title") |
//
// A promise about speed or memory may link to a file in bench/soak, with the name of its part or of one of its cases.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/processes.ts';

/** A shorter part of a title could fit another test by chance. */
const MIN_TITLE_LENGTH = 12;
const LINK = /\[(?:test|soak)\]\(([^\s)]+)(?: "([^"]*)")?\)/g;
const TEST_TITLE = /\b(?:test|scenario|\w+Test)\(\s*(['"`])(?<name>(?:\\.|(?!\1).)*)\1/g;
const SOAK_NAME = /(?<=^export async function )\w+|(?<=^ {2}')[^']+(?=':)/gm;

const read = (path) => readFileSync(join(ROOT, 'test', path), 'utf8');

/** The rows of a page's tables, without their heads. */
function rowsOf(page) {
  const lines = page.split('\n').map((line) => line.trim());
  const isRule = (line = '') => /^\|[-|: ]+$/.test(line);
  return lines.filter((line, at) => line.startsWith('|') && !isRule(line) && !isRule(lines[at + 1]));
}

function hasTest(path, title) {
  if (!existsSync(join(ROOT, 'test', path))) return false;
  if (path.startsWith('../bench/soak/')) return read(path).match(SOAK_NAME)?.includes(title) ?? false;
  const titles = [...read(path).matchAll(TEST_TITLE)].map(({ groups }) => groups.name);
  return path.endsWith('.test.ts') && title.length >= MIN_TITLE_LENGTH && titles.some((each) => each.includes(title));
}

function problemsIn(page) {
  const unheld = rowsOf(page).filter((row) => row.match(LINK) === null);
  const broken = [...page.matchAll(LINK)].filter(([, path, title = '']) => !hasTest(path, title));
  return [
    ...unheld.map((row) => `This row names no test: ${row}`),
    ...broken.map(([, path, title = '']) => `${path} has no test "${title}"`),
  ];
}

test('every promise names a test that exists', () => {
  assert.ok(rowsOf(read('promises.md')).length > 0);
  assert.deepEqual(problemsIn(read('promises.md')), []);
});

test('a row with no test is found out, and so is a link to one that is not there', () => {
  const problemsOf = (cell) => problemsIn(`| Promise | Test |\n|---|---|\n| It holds | ${cell} |\n`).length;
  const own = 'project/promises.test.ts';
  assert.equal(problemsOf(`[test](${own} "a row with no test") [soak](../bench/soak/kills.ts "kills")`), 0);
  for (const cell of [
    '',
    '[a page](access.md)',
    `[test](${own})`,
    `[test](${own} "a row")`,
    `[test](${own} "words that are in the file, but in no title")`,
    '[test](project/absent.test.ts "a row with no test")',
    '[soak](../bench/soak/kills.ts "absent")',
  ]) {
    assert.equal(problemsOf(cell), 1, cell);
  }
});

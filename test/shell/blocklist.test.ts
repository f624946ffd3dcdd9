// Only ever asks for verdicts.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Blocklist } from '../../src/shell/blocklist/blocklist.ts';
import { RULE_NAMES } from '../../src/shell/blocklist/names.ts';
import { runPinion } from '../support/processes.ts';
import { seeded } from '../support/random.ts';

const start = '/home/kim/project';
const ruleFor = (command, more = {}) =>
  new Blocklist({ start, home: '/home/kim', block: [], unblock: [], ...more }).check(command, start)?.rule ?? 'ok';
const table = [...readFileSync(join(import.meta.dirname, 'verdicts.txt'), 'utf8').matchAll(/^([a-z-]+) +(.*)$/gm)];

test('every verdict in the table is right', () => {
  const wrong = table.filter(([, rule, command]) => ruleFor(command) !== rule);
  assert.deepEqual(
    wrong.map(([line, , command]) => `${line} => ${ruleFor(command)}`),
    [],
  );
  assert.deepEqual(new Set(table.map(([, rule]) => rule)), new Set([...RULE_NAMES, 'ok']));
  assert.ok(table.filter(([, rule]) => rule === 'ok').length >= 75 && table.length >= 150);
});

test('a here-document is code only for a shell', () => {
  assert.equal(ruleFor('cat > notes <<END\nreboot\nEND'), 'ok');
  assert.equal(ruleFor('bash <<END\nreboot\nEND'), 'power');
  assert.equal(ruleFor('cat <<END\n$(reboot)\nEND'), 'power');
});

test('operators add and lift rules', () => {
  assert.equal(ruleFor('sudo git -C x push origin --force', { block: ['git push --force'] }), 'git push --force');
  assert.equal(ruleFor('git push', { block: ['git push --force'] }), 'ok');
  assert.equal(ruleFor('nmap localhost', { unblock: ['scanners'] }), 'ok');
  assert.equal(ruleFor('lshw', { unblock: ['scanners'] }), 'hardware');
  const { status, stdout } = runPinion(['check', 'lshw']);
  assert.equal(status, 1);
  assert.match(stdout, /rule "hardware".*--shell-unblock hardware/);
  assert.equal(runPinion(['check', '--shell-unblock=hardware', 'lshw']).stdout, 'Allowed.\n');
});

test('any text gets a verdict', () => {
  const random = seeded(2);
  const PIECES = [...'(){}|&;<>"\'`\n ', '$(', '${', '<<', 'sudo ', 'sh -c ', 'eval ', 'if ', 'case ', 'a'];
  for (let round = 0; round < 3000; round++) {
    assert.match(ruleFor(random.several(20, () => random.pick(PIECES)).join('')), /^[a-z-]+$/);
  }
  assert.equal(ruleFor(`${'eval '.repeat(100)}true`), '');
  assert.equal(ruleFor(`${'cat | '.repeat(5000)}lshw`), 'hardware');
});

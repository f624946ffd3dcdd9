// systemd enforces these settings. `make test-systemd` runs the unit under a real one.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/processes.ts';

test('the unit and its drop-in for the shell keep privileges, homes, writes and memory limited', () => {
  const read = (name) => readFileSync(join(ROOT, 'systemd', name), 'utf8');
  for (const text of [read('pinion.service'), read('pinion.service') + read('shell.conf')]) {
    // The last value of a setting wins.
    const settings = Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
    assert.deepEqual(settings, {
      ...settings,
      DynamicUser: 'yes',
      NoNewPrivileges: 'yes',
      ProtectHome: 'yes',
      ProtectSystem: 'strict',
      MemoryMax: '2G',
    });
  }
});

// What has been released keeps working. Lines are added to released.txt, and never removed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { released, surface } from './surface.ts';

const facts = await surface();
const isRequirement = (fact) => fact.startsWith('required ');

test('no tool, argument, command, flag, metric or export has vanished', () => {
  assert.deepEqual(
    released.filter((fact) => !isRequirement(fact) && !facts.includes(fact)),
    [],
  );
});

test('no argument has become required, and whatever is new is on the list', () => {
  assert.deepEqual(
    facts.filter((fact) => !released.includes(fact)),
    [],
    'A released tool may gain no required argument. For anything else, see the top of surface.ts.',
  );
});

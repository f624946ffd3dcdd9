import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/processes.ts';

const FEATURES = ['catalog', 'files', 'gateway', 'scripting', 'shell'];
const SHARED = ['base', 'core', 'sandbox', 'store'];
const SERVICES = ['auth', 'policy', 'sign-in', 'transport'];

/** What each part of src/ may import besides itself. No part imports one that comes after it. */
const MAY_IMPORT = {
  base: ['../package.json'],
  store: ['base'],
  sandbox: ['base'],
  core: ['base'],
  telemetry: ['base', 'core', 'store'],
  auth: ['base', 'core', 'sandbox', 'store'],
  policy: ['base', 'core', 'store'],
  runs: ['auth', 'base', 'core', 'policy', 'store'],
  protocol: ['base', 'core'],
  transport: ['auth', 'base', 'core', 'protocol'],
  client: ['base', 'core', 'protocol', 'sandbox', 'store'],
  catalog: SHARED,
  files: SHARED,
  scripting: SHARED,
  shell: SHARED,
  gateway: [...SHARED, 'client', 'protocol'],
  'sign-in': [...SHARED, 'auth', 'client', 'gateway', 'protocol', 'transport'],
  console: [
    ...SHARED,
    'auth',
    'gateway',
    'policy',
    'protocol',
    'runs',
    'scripting',
    'sign-in',
    'telemetry',
    'transport',
  ],
  config: [...SHARED, 'auth', 'scripting', 'shell', 'transport'],
  app: [...SHARED, ...FEATURES, ...SERVICES, 'client', 'config', 'console', 'protocol', 'runs', 'telemetry'],
  'index.ts': ['app', 'base', 'config', 'core'],
  compat: [...SHARED, ...FEATURES, 'app', 'config', 'protocol'],
  cli: [...SHARED, ...FEATURES, ...SERVICES, 'app', 'compat', 'config', 'runs', 'telemetry'],
};

const partOf = (path) => (path.startsWith('..') ? path : path.split('/')[0]);

const sourceOf = (file) => readFileSync(join(ROOT, 'src', file), 'utf8');
const FILES = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => /\.tsx?$/.test(name));

/** The files that each file imports, whether for a value or a type, at once or on first use. */
const IMPORTS = new Map(
  FILES.map((file) => {
    const paths = [...sourceOf(file).matchAll(/(?:from |import ?\(?\s*)'(\.[^']+)'/g)];
    return [file, [...new Set(paths.map(([, path]) => join(dirname(file), path)))]];
  }),
);

/** The shortest way from a file back to itself, if there is one. */
function circleThrough(start, imports) {
  const ways = new Map([[start, [start]]]);
  for (const [file, way] of ways) {
    for (const next of imports.get(file) ?? []) {
      if (next === start) return way;
      if (!ways.has(next)) ways.set(next, [...way, next]);
    }
  }
}

/** Every file that is in a circle is in at least one of those that this names. */
function circlesIn(imports) {
  const circles = [...imports.keys()].map((file) => circleThrough(file, imports)).filter(Boolean);
  const byMembers = new Map(circles.map((circle) => [circle.toSorted().join(), circle]));
  return [...byMembers.values()].map((circle) => [...circle, circle[0]].join(' -> '));
}

const assertNone = (faults) => assert.ok(faults.length === 0, `\n${faults.join('\n')}`);

test('the table of allowed imports points one way', () => {
  const parts = Object.keys(MAY_IMPORT);
  for (const [part, allowed] of Object.entries(MAY_IMPORT)) {
    for (const other of allowed) assert.ok(parts.indexOf(other) < parts.indexOf(part), `${part} may import ${other}`);
  }
});

test('every file imports only what its part may', () => {
  const faults = [...IMPORTS].flatMap(([file, targets]) => {
    const part = partOf(file);
    assert.ok(part in MAY_IMPORT, `${part} has no place in this test`);
    const forbidden = targets.filter((target) => ![part, ...MAY_IMPORT[part]].includes(partOf(target)));
    return forbidden.map((target) => `${file} imports ${target}`);
  });
  assertNone(faults);
});

test('the search for circles finds one, and names its files', () => {
  const imports = new Map(Object.entries({ a: ['b'], b: ['c', 'd'], c: ['a'], d: [], e: ['a'] }));
  assert.deepEqual(circlesIn(imports), ['c -> a -> b -> c']);
});

test('no files import each other in a circle', () => assertNone(circlesIn(IMPORTS)));

/** The lines of these parts' files that fit the pattern. */
function linesWith(pattern, parts) {
  const files = FILES.filter((file) => parts.includes(partOf(file)));
  return files.flatMap((file) =>
    sourceOf(file)
      .split('\n')
      .flatMap((line, index) => (pattern.test(line) ? `${file}:${index + 1}: ${line.trim()}` : [])),
  );
}

test('core knows the gateway only as the name of a right', () => {
  assertNone(linesWith(/(?<!')gateway(?!'| right)|upstream|supervisor/i, ['core']));
});

test("features hold memory and yield through a call's record, and use neither a lease nor the scheduler", () => {
  const pattern = /\bLease\b|\bTimeShare\b|time-share\.ts|account\.time\b|\btime\b.*} = .*account\b|budget\.mainThread/;
  assertNone(linesWith(pattern, [...FEATURES, 'client', 'compat', 'console', 'sign-in']));
});

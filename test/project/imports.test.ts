import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/processes.ts';

/** The folders that each folder of src/ may import. The files at the top wire them together. */
const MAY_IMPORT = {
  access: ['store'],
  service: ['access', 'registry'],
  console: [],
  registry: ['access'],
  protocol: ['access', 'registry'],
  transport: ['access', 'protocol'],
  shell: ['access', 'processes', 'registry'],
  files: ['access', 'registry'],
  gateway: ['access', 'processes', 'protocol', 'registry', 'store'],
  store: [],
  processes: [],
  tcl: ['access', 'processes', 'registry', 'store'],
};

test('imports point one way', () => {
  for (const [folder, allowed] of Object.entries(MAY_IMPORT)) {
    for (const name of readdirSync(join(ROOT, 'src', folder), { recursive: true }).filter((each) =>
      each.endsWith('.ts'),
    )) {
      const file = join(folder, name);
      for (const [, path] of readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)) {
        const [target] = join(dirname(file), path).split('/');
        assert.ok(
          [folder, ...allowed, 'log.ts', 'product.ts', 'user-error.ts'].includes(target),
          `${file} imports ${path}`,
        );
      }
    }
  }
});

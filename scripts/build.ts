import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from './bundle.ts';
import { buildTcl } from './tcl/build.ts';
import { buildValidators } from './validators.ts';

const root: string = join(import.meta.dirname, '..');

try {
  await buildTcl(join(root, 'dist/tcl'));
  cpSync(join(root, 'docs/guide'), join(root, 'dist/guide'), { recursive: true });
  cpSync(join(root, 'src/shell/drivers'), join(root, 'dist/shell'), { recursive: true });
  buildValidators(join(root, 'build/validators.cjs'));
  await bundle(root, join(root, 'dist'));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}

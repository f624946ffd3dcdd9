import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const RELATIVE_IMPORT = /(?<=['"])(\.\.?\/[^'"]+)\.ts(?=['"])/g;

/** Writes the library's type declarations: those of src/index.ts, and of what they refer to. */
export function buildTypes(root: string, folder: string): void {
  const emitted = join(root, 'build/types');
  const flags = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--rootDir', root];
  execFileSync(join(root, 'node_modules/.bin/tsc'), [...flags, '--outDir', emitted], { cwd: root, stdio: 'inherit' });

  rmSync(folder, { recursive: true, force: true });
  const needed = new Set(['index']);
  for (const name of needed) {
    const declarations = readFileSync(join(emitted, `src/${name}.d.ts`), 'utf8');
    for (const [, path = ''] of declarations.matchAll(RELATIVE_IMPORT)) needed.add(join(dirname(name), path));
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, `${name}.d.ts`), declarations.replace(RELATIVE_IMPORT, '$1.js'));
  }
  // They describe dist/index.cjs, which serves ES modules and CommonJS alike.
  writeFileSync(join(folder, 'package.json'), '{ "type": "commonjs" }\n');
}

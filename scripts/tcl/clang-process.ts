// A child of compile.ts: compiles each unit that it is sent.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Tree } from '@yowasp/clang';
import { clang } from './clang.ts';
import { readPatched } from './patches.ts';
import { COMPILER_FLAGS, SOURCE_FOLDERS } from './units.ts';

const [source, platform, objects] = process.argv.slice(2) as [string, string, string];
const tree: Tree = {};

function mount(at: string, folder: string, read: (name: string) => Uint8Array): void {
  let branch = tree;
  for (const part of at.split('/')) {
    branch[part] ??= {};
    branch = branch[part] as Tree;
  }
  for (const name of readdirSync(folder)) if (/\.(c|h|decls)$/.test(name)) branch[name] = read(name);
}

for (const folder of SOURCE_FOLDERS)
  mount(folder, join(source, folder), (name) => readPatched(source, `${folder}/${name}`));
for (const folder of ['', '/include']) {
  mount(`platform${folder}`, platform + folder, (name) => readFileSync(join(platform, folder, name)));
}

process.on('message', async (unit: string) => {
  try {
    writeFileSync(join(objects, `${basename(unit, '.c')}.o`), await clang([...COMPILER_FLAGS, '-c', unit], tree));
    process.send?.('done');
  } catch (error) {
    console.error((error as Error).message);
    process.exit(1);
  }
});

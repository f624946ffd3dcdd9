import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { meter } from '../wasm/meter.ts';
import { cachedFolder, fingerprint } from './cache.ts';
import { compile, link, PLATFORM } from './compile.ts';
import { tclUnits } from './units.ts';

function filesIn(folder: string, pattern: RegExp): string[] {
  return readdirSync(folder)
    .filter((name) => pattern.test(name))
    .sort();
}

/** The path of the built module. Tcl's own objects are cached separately, so that a change to the platform layer is quick. */
export async function tclModule(source: string): Promise<string> {
  const scripts = (...names: string[]): string[] => names.map((name) => join(import.meta.dirname, name));
  const headers = filesIn(join(PLATFORM, 'include'), /\.h$/).map((name) => join(PLATFORM, 'include', name));
  const platform = filesIn(PLATFORM, /\.[ch]$/).map((name) => join(PLATFORM, name));

  const objectsKey = fingerprint(
    [...headers, ...scripts('source.ts', 'patches.ts', 'units.ts')],
    manifest.devDependencies['@yowasp/clang'],
  );
  const moduleKey = fingerprint(
    [...platform, ...scripts('compile.ts', '../wasm/meter.ts', '../wasm/wasm-reader.ts', '../wasm/wasm-writer.ts')],
    objectsKey,
  );

  const folder = await cachedFolder(`tcl-module-${moduleKey}`, async (draft) => {
    const objects = await cachedFolder(`tcl-objects-${objectsKey}`, (objectsDraft) => {
      console.error('tcl: compiling Tcl to WebAssembly; this takes a few minutes, once');
      return compile(source, tclUnits(source), objectsDraft);
    });
    await compile(
      source,
      filesIn(PLATFORM, /\.c$/).map((name) => `platform/${name}`),
      draft,
    );
    const module = meter(await link([objects, draft]));
    for (const name of readdirSync(draft)) rmSync(join(draft, name));
    writeFileSync(join(draft, 'tcl.wasm'), module);
  });
  return join(folder, 'tcl.wasm');
}

import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { TclStdlib } from '../../src/scripting/tcl/wasm/stdlib.ts';
import { buildPages } from '../wasm/pages.ts';
import { trackWrites } from '../wasm/track.ts';
import { makeImages } from './images.ts';
import { packLibrary } from './library.ts';
import { tclModule } from './module.ts';
import { tclSource } from './source.ts';

const SCRIPTS: string = join(import.meta.dirname, '../../src/scripting/tcl/scripts');

/** The licences of what the module holds. libtommath is in the public domain. */
const LICENCES: Record<string, string> = {
  'LICENSE.tcl': 'license.terms',
  'LICENSE.zlib': 'compat/zlib/README',
};

/** Fills a folder with everything that the Tcl runtimes load. */
export async function buildTcl(folder: string): Promise<void> {
  const source = await tclSource();
  const module = readFileSync(await tclModule(source));
  const entries = packLibrary(source, { tcl: 'library' });
  const write = (name: string, content: Uint8Array | Int32Array | string): void =>
    writeFileSync(join(folder, name), content);

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  buildPages();
  write('tcl.wasm.gz', gzipSync(module));
  write('tcl-tracked.wasm', trackWrites(module));
  write('library.json', JSON.stringify([...entries]));
  cpSync(SCRIPTS, folder, { recursive: true });
  const prelude = readFileSync(join(SCRIPTS, 'prelude.tcl'), 'utf8');
  const images = makeImages(new WebAssembly.Module(module), new TclStdlib(entries), prelude);
  write('plain.image', images.plain);
  write('clock.image.gz', gzipSync(images.clock));
  for (const [name, path] of Object.entries(LICENCES)) write(name, readFileSync(join(source, path)));
}

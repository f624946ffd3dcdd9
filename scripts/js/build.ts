import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { JsMachine } from '../../src/scripting/js/machine.ts';
import { meter } from '../wasm/meter.ts';
import { trackWrites } from '../wasm/track.ts';
import { UNLIMITED } from '../wasm/unlimited.ts';
import { redirectGrowth } from './growth.ts';

const NOTICE: string =
  'The modules here hold QuickJS-NG, by Fabrice Bellard, Charlie Gordon, Ben Noordhuis and Saúl Ibarra Corretgé, under\n' +
  'the MIT licence. Its tables derive from Unicode data. Both licences: https://github.com/quickjs-ng/quickjs\n';

/** The index of an imported function. Adding an import would renumber every call, so two unused ones are taken over. */
function importIndex(module: Uint8Array, wanted: string): number {
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module as BufferSource));
  const index = imports.findIndex(({ name }) => name === wanted);
  if (index === -1) throw new Error(`QuickJS no longer imports ${wanted}.`);
  return index;
}

/** The guest as one script, whose value is a function from the host's function to the guest's entries. */
function bundleGuest(root: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [join(root, 'src/scripting/js/guest/main.ts')],
    bundle: true,
    write: false,
    format: 'iife',
    globalName: 'guest',
    target: 'es2024',
    minifyWhitespace: true,
    minifySyntax: true,
  });
  return `(hostFunction) => { 'use strict'; ${outputFiles[0]?.text} return guest.entries; }`;
}

/** For `pinion types`: the module's exports as globals, without its opening comment. */
function globalDeclarations(root: string): string {
  const text = readFileSync(join(root, 'src/scripting/js/globals.d.ts'), 'utf8');
  return text.replace(/^\/\/.*\n|^export /gm, '').trim();
}

/** Fills a folder with everything that JavaScript's sandbox loads. */
export function buildJs(root: string, folder: string): void {
  const quickJs = join(root, 'node_modules/quickjs-wasi');
  const original = readFileSync(join(quickJs, 'quickjs.wasm'));
  const growing = redirectGrowth(original, importIndex(original, 'host_module_normalize'));
  const module = meter(growing, importIndex(original, 'host_interrupt'));
  const machine = new JsMachine(new WebAssembly.Module(module as BufferSource), false);
  machine.boot(bundleGuest(root), UNLIMITED);

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'js.wasm.gz'), gzipSync(module));
  writeFileSync(join(folder, 'js-tracked.wasm'), trackWrites(module));
  writeFileSync(join(folder, 'plain.image'), machine.memory.copyWhole());
  writeFileSync(join(folder, 'globals.txt'), globalDeclarations(root));
  writeFileSync(join(folder, 'NOTICE'), NOTICE);
  cpSync(join(quickJs, 'LICENSE'), join(folder, 'LICENSE.quickjs-wasi'));
}

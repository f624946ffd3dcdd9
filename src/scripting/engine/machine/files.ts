// Loads what the build made for a language: its WebAssembly module, and images of its ready interpreter.
import { readFileSync } from 'node:fs';
import { builtFile } from '../../../base/product.ts';
import type { Language } from '../job.ts';

/** A file that few scripts need is compressed, as its size on disk matters more than its time to load. */
function readBuilt(path: string): Buffer<ArrayBuffer> {
  const stored = readFileSync(builtFile(path));
  return path.endsWith('.gz') ? process.getBuiltinModule('node:zlib').gunzipSync(stored) : stored;
}

export function loadModule(language: Language, tracked: boolean): WebAssembly.Module {
  return new WebAssembly.Module(readBuilt(`${language}/${language}${tracked ? '-tracked.wasm' : '.wasm.gz'}`));
}

let pagesModule: WebAssembly.Module | undefined;

export function loadPagesModule(): WebAssembly.Module {
  pagesModule ??= new WebAssembly.Module(readBuilt('pages.wasm'));
  return pagesModule;
}

export function loadImage(path: string): Int32Array {
  const bytes = readBuilt(path);
  return new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

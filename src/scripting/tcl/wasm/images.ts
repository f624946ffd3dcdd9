// Loads the built WebAssembly module, and its images: snapshots of the memory of a ready Tcl interpreter.
import { readFileSync } from 'node:fs';
import { builtFile } from '../../../base/product.ts';
import type { Image } from '../../engine/job.ts';

let plain: Image | undefined;
let withClock: Image | undefined;

/** The tracked build marks the pages that it writes to, so it is quicker to restore and slower to run. */
export function loadModule(tracked: boolean): WebAssembly.Module {
  return new WebAssembly.Module(readFileSync(builtFile(tracked ? 'tcl/tcl-tracked.wasm' : 'tcl/tcl.wasm')));
}

/**
 * The image to start a script from. Tcl takes some 10 ms to load `clock`, and an image that has it takes
 * longer to restore, so only scripts that mention it get that one. The plain image still loads it on demand.
 */
export function freshImage(script: string): Image {
  if (script.includes('clock')) {
    withClock ??= process.getBuiltinModule('node:zlib').gunzipSync(readFileSync(builtFile('tcl/clock.image.gz')));
    return withClock;
  }
  plain ??= readFileSync(builtFile('tcl/plain.image'));
  return plain;
}

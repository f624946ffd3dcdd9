import { fork } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism, freemem } from 'node:os';
import { join } from 'node:path';
import type { Tree } from '@yowasp/clang';
import { clang } from './clang.ts';

export const PLATFORM: string = join(import.meta.dirname, '../../src/scripting/tcl/wasm/platform');

const BYTES_PER_COMPILER = 2 ** 30;
/** The stack lies first in memory, so that an overflow traps instead of overwriting data. */
const STACK_BYTES = 8 * 2 ** 20;

/** Compiles units into object files in a folder, on all cores. */
export async function compile(source: string, units: string[], objects: string): Promise<void> {
  const waiting = [...units];
  let done = 0;
  let failed: string | undefined;

  const work = (resolve: () => void): void => {
    const child = fork(join(import.meta.dirname, 'clang-process.ts'), [source, PLATFORM, objects]);
    let unit: string | undefined;
    const next = (): void => {
      unit = waiting.shift();
      if (unit) child.send(unit);
      else child.kill();
    };
    child.on('message', () => {
      if (++done % 10 === 0 || done === units.length) console.error(`tcl: compiled ${done} of ${units.length} files`);
      next();
    });
    child.on('exit', () => {
      waiting.length = 0;
      failed ??= unit;
      resolve();
    });
    next();
  };

  const compilers = Math.max(1, Math.min(availableParallelism(), Math.floor(freemem() / BYTES_PER_COMPILER)));
  await Promise.all(Array.from({ length: compilers }, () => new Promise<void>(work)));
  if (failed) throw new Error(`Could not compile ${failed}.`);
}

/** Links every object file in the folders into one module. */
export function link(folders: string[]): Promise<Uint8Array> {
  const objects: Tree = {};
  for (const folder of folders) {
    for (const name of readdirSync(folder).sort()) objects[name] = readFileSync(join(folder, name));
  }
  const flags = `-Wl,--stack-first,-z,stack-size=${STACK_BYTES},--export=__stack_pointer,--wrap=Tcl_VwaitObjCmd,--strip-debug,--compress-relocations,--fatal-warnings`;
  return clang(['-mexec-model=reactor', flags, ...Object.keys(objects)], objects);
}

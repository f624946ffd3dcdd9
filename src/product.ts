import { join } from 'node:path';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** A file that the build made. This holds from `src/` and from the bundles in `dist/` alike. */
export function builtFile(name: string): string {
  return join(import.meta.dirname, '../dist', name);
}

/** A module as Node finds it at run time, which the bundler leaves alone. */
export function loadModuleFile<Exports>(specifier: string): Exports {
  return process.getBuiltinModule('node:module').createRequire(import.meta.filename)(specifier);
}

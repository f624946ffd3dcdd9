import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** A bundle lies in the build's own folder. Tests and scripts run this file from `src/base/`. */
const DIST: string = import.meta.filename.endsWith('.ts')
  ? join(import.meta.dirname, '../../dist')
  : import.meta.dirname;

/** The path of a file that the build made. */
export function builtFile(name: string): string {
  return join(DIST, name);
}

/** A module as Node finds it at run time, which the bundler leaves alone. */
export function loadModuleFile<Exports>(specifier: string): Exports {
  return process.getBuiltinModule('node:module').createRequire(import.meta.filename)(specifier);
}

/**
 * A seldom used library, which the build keeps in a file of its own. It is loaded where it is used and not by an
 * import, because the bundler would remember a load that failed, as one does when descriptors run out.
 */
export function loadPackage<Exports>(
  name: 'croner' | 'diff' | 'eventsource-parser' | 'jsonc-parser' | 'papaparse' | 'smol-toml' | 'undici' | 'yaml',
): Exports {
  return loadModuleFile(builtFile(`${name}.cjs`));
}

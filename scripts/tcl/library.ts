import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import type { StdlibEntry } from '../../src/scripting/tcl/wasm/stdlib.ts';
import { readPatched } from './patches.ts';

/** For Windows, for a host's platform, or long obsolete. */
const LEFT_OUT: Set<string> = new Set(['library/dde', 'library/reg', 'library/platform', 'library/http1.0']);

/** The sandbox's file system, with folders of Tcl's source mounted under the given names at its root. */
export function packLibrary(source: string, mounts: Record<string, string>): Map<string, StdlibEntry> {
  const entries = new Map<string, StdlibEntry>([['/', Object.keys(mounts)]]);
  const add = (folder: string, at: string): void => {
    const children = readdirSync(join(source, folder), { withFileTypes: true }).filter(
      ({ name }) => !LEFT_OUT.has(`${folder}/${name}`),
    );
    entries.set(at, children.map(({ name }) => name).sort());
    for (const child of children) {
      const [path, target] = [`${folder}/${child.name}`, `${at}/${child.name}`];
      if (child.isDirectory()) add(path, target);
      else {
        const bytes = readPatched(source, path);
        entries.set(target, { size: bytes.length, deflated: deflateRawSync(bytes).toString('base64') });
      }
    }
  };
  for (const [name, folder] of Object.entries(mounts)) add(folder, `/${name}`);
  return entries;
}

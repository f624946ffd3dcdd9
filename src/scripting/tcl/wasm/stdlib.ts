import { readFileSync } from 'node:fs';
import { builtFile } from '../../../base/product.ts';

/** A folder's list of names, or a file's size and its deflated bytes in base64. */
export type StdlibEntry = string[] | { size: number; deflated: string };

/** The only files that a script can see: Tcl's own scripts, encodings, locales and time zones. */
export class TclStdlib {
  #entries: Map<string, StdlibEntry> | undefined;

  /** Tcl's test suite brings entries of its own; without any, the built library loads on first use. */
  constructor(entries?: Map<string, StdlibEntry>) {
    this.#entries = entries;
  }

  find(path: string): StdlibEntry | undefined {
    this.#entries ??= new Map(JSON.parse(readFileSync(builtFile('tcl/library.json'), 'utf8')));
    return this.#entries.get(path);
  }

  read(path: string): Uint8Array {
    const entry = this.find(path);
    if (!entry || Array.isArray(entry)) return new Uint8Array();
    return process.getBuiltinModule('node:zlib').inflateRawSync(Buffer.from(entry.deflated, 'base64'));
  }
}

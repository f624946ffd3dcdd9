// The parts of the catalog that the build keeps in files of their own, so that start-up never reads them.
import { builtFile, loadModuleFile } from '../base/product.ts';
import type * as Search from './search/search.ts';
import type * as Signatures from './signatures/signatures.ts';

let search: typeof Search | undefined;
let signatures: typeof Signatures | undefined;

export function loadSearch(): typeof Search {
  search ??= loadModuleFile<typeof Search>(builtFile('tool-search.cjs'));
  return search;
}

export function loadSignatures(): typeof Signatures {
  signatures ??= loadModuleFile<typeof Signatures>(builtFile('signatures.cjs'));
  return signatures;
}

// The files that hold servers' keys, which are kept from shells, the file tools and confined servers.
import { join, resolve } from 'node:path';
import { realPath } from '../../sandbox/path-policy.ts';
import { FolderMirror } from '../../store/folder/mirror.ts';
import { checkFormat } from '../../store/format.ts';
import { digest } from '../catalog/names.ts';
import type { ServerConfig } from './format.ts';
import { expandReferences } from './secrets.ts';

const FORMAT = 1;

/** Real paths. The set only grows, since a file still holds its keys when its server has gone. */
const noted: Set<string> = new Set();

export function noteSecretFile(path: string): void {
  noted.add(realPath(resolve(path)));
}

export function noteKeyFile({ oauth, references }: ServerConfig): void {
  const written = oauth?.private_key_file;
  try {
    if (written) noteSecretFile(references ? expandReferences(written) : written);
  } catch {
    // A path that leads nowhere is reported when the server signs in.
  }
}

function readPath(json: unknown): string {
  checkFormat(json, FORMAT, 'a record of a secret file');
  if (typeof json.path !== 'string' || !json.path.startsWith('/')) throw new Error('it has no absolute path');
  return json.path;
}

/** The files that this process has noted, and those that any import into a data folder has read. */
export class SecretFiles {
  readonly #store: FolderMirror<string>;

  constructor(dataDir: string) {
    this.#store = new FolderMirror(join(dataDir, 'secret-files'), readPath, () => {});
  }

  get paths(): string[] {
    this.#store.refresh();
    return [...noted, ...this.#store.records.values()];
  }

  /** An imported server keeps only the values, so later runs could not tell where those came from. */
  async keepNoted(): Promise<void> {
    for (const path of noted) await this.#store.create(digest(path).slice(0, 16), { format: FORMAT, path });
  }
}

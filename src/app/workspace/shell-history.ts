import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { scalarText } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Owner } from '../../core/caller.ts';
import { FolderMirror } from '../../store/folder/mirror.ts';
import { FolderWatcher } from '../../store/folder-watcher.ts';
import { checkFormat } from '../../store/format.ts';

const FORMAT = 1;

function readPaths(json: unknown): string[] {
  checkFormat(json, FORMAT, "a record of a shell's paths");
  if (!Array.isArray(json.writable)) throw new Error('it has no list of writable paths');
  return json.writable.map(scalarText);
}

function recordName(writable: string[]): string {
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
  return hash.update(writable.join('\0')).digest('hex').slice(0, 16);
}

/**
 * The paths that callers without the admin right have been able to write, on any server of one data folder. What they
 * wrote is still there after a restart with other flags, so this is kept on disk.
 */
export function shellHistory(dataDir: string): FolderMirror<string[]> {
  return new FolderMirror(join(dataDir, 'shell-paths'), readPaths, () => {});
}

/** The file of a record with a path that passes the test. A damaged record may have held any path. */
export function recordCovering(history: FolderMirror<string[]>, covers: (path: string) => boolean): string | undefined {
  history.refresh();
  const [damaged] = history.damaged.keys();
  const name = [...history.records].find(([, paths]) => paths.some(covers))?.[0] ?? damaged;
  return name && history.placeOf(name);
}

/** Keeps this server's record in the shell history, which an operator or an older backup may remove at any time. */
export class RecordKeeper {
  readonly #dataDir: string;
  readonly #history: FolderMirror<string[]>;
  readonly #writable: string[];
  readonly #mayHaveShell: (owner: Owner) => boolean;
  /** Owners whose shells can write without another call. */
  readonly #owners: Set<Owner> = new Set();
  #watcher: FolderWatcher | undefined;
  #writing: Promise<void> | undefined;
  #isFailing = false;

  constructor(dataDir: string, writable: string[], mayHaveShell: (owner: Owner) => boolean) {
    this.#dataDir = dataDir;
    this.#history = shellHistory(dataDir);
    this.#writable = writable;
    this.#mayHaveShell = mayHaveShell;
  }

  /** Writes the record, unless it is there. */
  ensure(): MaybePromise<void> {
    if (this.#writing || existsSync(this.#history.placeOf(recordName(this.#writable)))) return this.#writing;
    this.#writing = this.#write().finally(() => {
      this.#writing = undefined;
    });
    return this.#writing;
  }

  /** Puts the record back whenever it goes, until the owner's shells have ended. */
  keepFor(owner: Owner): void {
    if (owner.ended) return;
    const check = (): void => this.#check();
    this.#owners.add(owner);
    this.#watcher ??= new FolderWatcher(this.#history.folder, { changed: check, poll: check });
  }

  async close(): Promise<void> {
    this.#stopWatching();
    await this.#writing;
  }

  #check(): void {
    // The data folder may be away while a backup is moved into its place, and making it again would be in the way.
    if (!existsSync(this.#dataDir)) return;
    // Write the record first, since a shell that has just ended may have written after the record went.
    void this.ensure();
    for (const owner of this.#owners) if (!this.#mayHaveShell(owner)) this.#owners.delete(owner);
    if (this.#owners.size === 0) this.#stopWatching();
  }

  #stopWatching(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
  }

  async #write(): Promise<void> {
    try {
      await this.#history.create(recordName(this.#writable), { format: FORMAT, writable: this.#writable });
      this.#isFailing = false;
    } catch (error) {
      const problem = `other servers will not know what this shell can write. ${(error as Error).message}`;
      if (!this.#isFailing) log('warning', problem);
      this.#isFailing = true;
    }
  }
}

import { type FSWatcher, statfsSync, statSync, watch } from 'node:fs';
import { basename } from 'node:path';

const POLL_MS = 250;
/** Changes that come together are reported together, and a file that is edited in place has time to be whole. */
const SETTLE_MS = 10;
/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, which no other machine writes. From statfs(2). */
const LOCAL_TYPES: number[] = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

export interface FolderListener {
  /** The kernel has reported these files. The list is empty when the folder itself has come, gone or been replaced. */
  changed(files: string[], events: number): void;
  /** Called at intervals, to look for changes that the kernel does not report. */
  poll(): void;
}

/** The device and inode of a folder, or `undefined` if it cannot be reached. */
function identityOf(folder: string): string | undefined {
  try {
    const found = statSync(folder, { throwIfNoEntry: false });
    return found && `${found.dev} ${found.ino}`;
  } catch {
    return undefined;
  }
}

/** Watches whichever folder is at a path, even after it or one above it has been moved or restored from a backup. */
export class FolderWatcher {
  readonly #folder: string;
  readonly #listener: FolderListener;
  readonly #polling: NodeJS.Timeout;
  readonly #reported: Set<string> = new Set();
  #inotify: FSWatcher | undefined;
  #identity: string | undefined;
  #settling: NodeJS.Timeout | undefined;
  #events = 0;
  #isLocal = false;
  #isClosed = false;

  constructor(folder: string, listener: FolderListener) {
    this.#folder = folder;
    this.#listener = listener;
    this.#polling = setInterval(() => this.#poll(), POLL_MS).unref();
    this.#attach(identityOf(folder));
  }

  /** Whether the kernel reports the changes in the folder that is at the path now. */
  isNotified(): boolean {
    return this.#inotify !== undefined && this.#identity === identityOf(this.#folder);
  }

  /** Whether every write to a file through this folder is reported, which one from another machine is not. */
  get seesEveryWrite(): boolean {
    return this.#inotify !== undefined && this.#isLocal;
  }

  /** Whether there is a folder whose changes the kernel does not report. */
  get isBlind(): boolean {
    return this.#identity !== undefined && this.#inotify === undefined;
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#polling);
    clearTimeout(this.#settling);
    this.#detach();
  }

  #poll(): void {
    const identity = identityOf(this.#folder);
    if (identity !== this.#identity) {
      this.#detach();
      this.#attach(identity);
      this.#listener.changed([], 0);
    }
    // The listener may have closed the watcher.
    if (!this.#isClosed) this.#listener.poll();
  }

  #attach(identity: string | undefined): void {
    this.#identity = identity;
    if (identity === undefined) return;
    try {
      this.#inotify = watch(this.#folder, { persistent: false }, (_event, file) => this.#report(file ?? ''));
      this.#inotify.on('error', () => this.#detach());
      this.#isLocal = LOCAL_TYPES.includes(statfsSync(this.#folder).type);
    } catch {
      // The system has run out of watches. Polling still finds every change.
    }
  }

  #detach(): void {
    this.#inotify?.close();
    this.#inotify = undefined;
    this.#identity = undefined;
  }

  #report(file: string): void {
    // The folder itself has gone, and a new one may get the same inode.
    if (file === basename(this.#folder)) this.#detach();
    this.#reported.add(file);
    this.#events++;
    this.#settling ??= setTimeout(() => {
      const files = [...this.#reported];
      const events = this.#events;
      this.#reported.clear();
      this.#events = 0;
      this.#settling = undefined;
      this.#listener.changed(files, events);
    }, SETTLE_MS).unref();
  }
}

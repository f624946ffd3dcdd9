import { log } from '../base/log.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Settings } from '../config/options.ts';
import type { Caller } from '../core/caller.ts';
import { Files } from '../files/files.ts';
import { PathGuard } from '../files/path-guard.ts';
import { realPath } from '../sandbox/path-policy.ts';
import { Shells } from '../shell/shells.ts';
import { pathPolicyOf } from './paths.ts';
import { ShellHistory } from './shell-history.ts';

const RETRY_MS = 10_000;

/** The shell and the file tools, which share one path policy. This file is loaded only under --shell. */
export class Workspace {
  readonly shells: Shells;
  readonly files: Files;
  /** The real paths under which a caller can change files. */
  readonly writable: string[];
  readonly #dataDir: string;
  #recording: Promise<void> | undefined;
  #isRecorded = false;

  constructor(settings: Settings) {
    const policy = pathPolicyOf(settings);
    this.shells = new Shells(settings, policy);
    this.files = new Files(new PathGuard(policy), (caller) => this.shells.folderOf(caller));
    const granted = [policy.root, ...settings.shellWritable.map((path) => realPath(path))];
    this.writable = this.shells.isSandboxed ? granted : ['/'];
    this.#dataDir = settings.dataDir;
    if (this.shells.warning) log('warning', this.shells.warning);
  }

  /** Notes on disk that a caller without the admin right has been let in, before it can write anything. */
  admit(caller: Caller): MaybePromise<void> {
    if (this.#isRecorded || caller.rights.has('admin')) return;
    this.#recording ??= this.#record();
    return this.#recording;
  }

  async #record(): Promise<void> {
    try {
      await new ShellHistory(this.#dataDir).add(this.writable);
      this.#isRecorded = true;
    } catch (error) {
      log('warning', `other servers will not know what this shell can write. ${(error as Error).message}`);
      setTimeout(() => {
        this.#recording = undefined;
      }, RETRY_MS).unref();
    }
  }
}

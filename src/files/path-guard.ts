import {
  closeSync,
  constants,
  type Dir,
  existsSync,
  fstatSync,
  mkdirSync,
  opendirSync,
  openSync,
  readlinkSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { inodeOf, linkedInodes } from '../sandbox/hard-links.ts';
import { isWithin, isWithinAny, type PathPolicy } from '../sandbox/path-policy.ts';
import { FileError, ROOT_NAME } from './file-error.ts';
import { folded, spelledOut } from './look-alikes.ts';
import { realPathInSandbox } from './sandbox-path.ts';

/** The files in /proc that expose a process's environment and memory. */
const PROCESS_SECRETS = /^\/proc\/\d+\/(task\/\d+\/)?(environ|mem)$/;

/** Of a folder, in the search for a name that looks like a missing one. */
const MAX_COMPARED_NAMES = 5000;

/** A path as the caller gave it, and where it leads. */
export interface ResolvedPath {
  given: string;
  real: string;
}

/** A path that reaches an open file or folder, whatever has been renamed since. */
export const pathOfOpen = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

const denied = (given: string): FileError =>
  new FileError(`Access to '${given}' is denied.`, "It may hold credentials, or Pinion's own data.");

function hintForKind(stats: Stats): string {
  if (stats.isDirectory()) return 'Use list_directory.';
  if (stats.isFile()) return 'Use read_file.';
  return 'It is a device, a pipe or a socket.';
}

/** Keeps the file tools inside the root. What is opened is checked again, since a shell may swap links meanwhile. */
export class PathGuard {
  readonly policy: PathPolicy;
  #linkedSecrets: Set<string> | undefined;

  constructor(policy: PathPolicy) {
    this.policy = policy;
  }

  /** A guard for one call, which hides these paths too, and looks for hard links afresh. */
  hiding(paths: string[]): PathGuard {
    return new PathGuard(
      paths.length === 0 ? this.policy : { ...this.policy, secrets: [...this.policy.secrets, ...paths] },
    );
  }

  /** Resolves `~`, a relative path and links, and gives the guard for that place. Throws if it may not be reached. */
  locate(given: string, cwd: string, ownTmp: () => string | undefined): { guard: PathGuard; target: ResolvedPath } {
    if (given.includes('\0')) throw new FileError('A path cannot hold a NUL.');
    let tmp: string | undefined;
    const real = realPathInSandbox(this.absolute(given, cwd), this.policy.granted, () => {
      tmp ??= ownTmp();
      return tmp;
    });
    const guard = tmp ? new PathGuard({ ...this.policy, tmp }) : this;
    const target = { given, real };
    guard.#check(target);
    return { guard, target };
  }

  /** Whether a path is off limits even inside the root: credentials, and Pinion's own files. */
  isHidden(real: string): boolean {
    const { own, secrets } = this.policy;
    return isWithinAny(real, own) || isWithinAny(real, secrets) || PROCESS_SECRETS.test(real);
  }

  /** The caller closes the descriptor. Devices and pipes are refused unopened, since opening one may act or wait. */
  open({ given, real }: ResolvedPath, kind: 'file' | 'directory'): { descriptor: number; stats: Stats } {
    const isRightKind = (found: Stats): boolean => (kind === 'file' ? found.isFile() : found.isDirectory());
    const found = statSync(real, { throwIfNoEntry: false });
    if (!found) {
      throw new FileError(
        `${kind === 'file' ? 'File' : 'Directory'} '${given}' does not exist.`,
        this.lookAlikeOf(real) ?? `It would be ${this.asCallerSees(real)}.`,
      );
    }
    const wrongKind = (): FileError => new FileError(`'${given}' is not a ${kind}.`, hintForKind(found));
    if (!isRightKind(found)) throw wrongKind();
    const descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    try {
      const opened = readlinkSync(pathOfOpen(descriptor));
      this.#check({ given, real: opened });
      // A file that has just been replaced is still the one that was meant.
      if (this.policy.isPinned && ![resolve(real), `${real} (deleted)`].includes(opened)) {
        throw new FileError(`'${given}' came to lead elsewhere during the call.`, 'Call again.');
      }
      const stats = fstatSync(descriptor);
      if (!isRightKind(stats)) throw wrongKind();
      if (this.#isHardLinkToSecret(stats)) throw denied(given);
      return { descriptor, stats };
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
  }

  /** Opens the folder that holds a path, and makes it if need be. */
  openFolderOf({ given, real }: ResolvedPath): number {
    const folder = { given: dirname(given), real: dirname(real) };
    if (!statSync(folder.real, { throwIfNoEntry: false })) {
      const parent = this.openFolderOf(folder);
      try {
        mkdirSync(`${pathOfOpen(parent)}/${basename(folder.real)}`);
      } finally {
        closeSync(parent);
      }
    }
    return this.open(folder, 'directory').descriptor;
  }

  /** Names what is there in place of the first missing part of a path, if the two only look alike. */
  lookAlikeOf(real: string): string | undefined {
    const folder = dirname(real);
    if (existsSync(real)) return undefined;
    if (!existsSync(folder)) return this.lookAlikeOf(folder);
    const wanted = folded(basename(real));
    const name = this.#someNamesIn(folder).find(
      (each) => each !== basename(real) && folded(each) === wanted && !this.isHidden(join(folder, each)),
    );
    const path = name && spelledOut(this.asCallerSees(join(folder, name)));
    return path && `${path} exists, whose name differs only in quotes, dashes, spaces or Unicode forms.`;
  }

  asCallerSees(real: string): string {
    const { tmp } = this.policy;
    return tmp && isWithin(real, tmp) ? `/tmp${real.slice(tmp.length)}` : real;
  }

  absolute(given: string, cwd: string): string {
    const path = given.replace(/^~(?=\/|$)/, () => this.policy.home);
    return isAbsolute(path) ? path : `${cwd}/${path}`;
  }

  #check({ given, real }: ResolvedPath): void {
    const { root, tmp } = this.policy;
    if (tmp && isWithin(real, tmp)) return;
    if (!isWithin(real, root)) {
      throw new FileError(
        `Access to '${given}' is outside the ${ROOT_NAME}.`,
        `The root is ${root}; --filesystem-root sets it.`,
      );
    }
    if (this.isHidden(real)) throw denied(given);
  }

  /** A folder that may not be listed has none. */
  #someNamesIn(real: string): string[] {
    const names: string[] = [];
    let descriptor: number | undefined;
    let folder: Dir | undefined;
    try {
      descriptor = this.open({ given: real, real }, 'directory').descriptor;
      folder = opendirSync(pathOfOpen(descriptor), { bufferSize: 512 });
      for (let entry = folder.readSync(); entry && names.length < MAX_COMPARED_NAMES; entry = folder.readSync()) {
        names.push(entry.name);
      }
    } catch {
      // The caller gets the error about its own path.
    }
    folder?.closeSync();
    if (descriptor !== undefined) closeSync(descriptor);
    return names;
  }

  #isHardLinkToSecret(stats: Stats): boolean {
    if (!stats.isFile() || stats.nlink < 2) return false;
    this.#linkedSecrets ??= linkedInodes([...this.policy.own, ...this.policy.secrets]);
    return this.#linkedSecrets.has(inodeOf(stats));
  }
}

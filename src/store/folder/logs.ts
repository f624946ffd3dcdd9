import { closeSync, fchownSync, openSync } from 'node:fs';
import { inheritOwner, makeFolder, PRIVATE_FILE, removeFile } from '../durable.ts';
import type { HeldLog, Logs } from '../store.ts';
import { readFailure, writeFailure } from './failure.ts';
import { HeldFile } from './held-log.ts';
import type { Leases } from './leases.ts';
import { type LogState, lastWriter, readLog } from './log-file.ts';
import { isAbsence, pathIn } from './table.ts';

type Taken = { log: HeldLog; entries: string[] };

/** A folder with one file for each log. */
export class FolderLogs implements Logs {
  readonly #folder: string;
  readonly #leases: Leases;

  constructor(folder: string, leases: Leases) {
    this.#folder = folder;
    this.#leases = leases;
  }

  take(name: string): Promise<Taken | undefined> {
    const path = this.#pathOf(name);
    return this.#leases.take(path, () => this.#claim(path)).catch(this.#failWrite);
  }

  async read(name: string): Promise<string[]> {
    try {
      await this.#leases.clearUp();
      const descriptor = openSync(this.#pathOf(name), 'r');
      return (await readLog(descriptor).finally(() => closeSync(descriptor))).entries;
    } catch (error) {
      if (isAbsence(error)) return [];
      throw readFailure(error, this.#pathOf(name));
    }
  }

  async isHeld(name: string): Promise<boolean> {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(this.#pathOf(name), 'r');
      return await this.#leases.isAlive(lastWriter(descriptor));
    } catch (error) {
      if (isAbsence(error)) return false;
      throw readFailure(error, this.#pathOf(name));
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  async unheld(names: readonly string[]): Promise<string[]> {
    const unheld: string[] = [];
    for (const name of names) if (!(await this.isHeld(name))) unheld.push(name);
    return unheld;
  }

  async remove(name: string): Promise<void> {
    await removeFile(this.#pathOf(name)).catch(this.#failWrite);
  }

  readonly #failWrite = (error: unknown): never => {
    throw writeFailure(error, this.#folder);
  };

  #pathOf(name: string): string {
    return pathIn(this.#folder, `${name}.log`);
  }

  async #claim(path: string): Promise<Taken | undefined> {
    await this.#leases.clearUp();
    await makeFolder(this.#folder);
    const descriptor = openSync(path, 'a+', PRIVATE_FILE);
    let taken: Taken | undefined;
    try {
      if (await this.#leases.isRival(lastWriter(descriptor))) return undefined;
      const state = await readLog(descriptor).catch((error: unknown): LogState => {
        throw readFailure(error, path);
      });
      if (await this.#leases.isRival(state.holder)) return undefined;
      if (state.size === 0) await inheritOwner(this.#folder, (uid, gid) => fchownSync(descriptor, uid, gid));
      const log = new HeldFile(path, descriptor, this.#leases, state);
      if (await log.claim()) taken = { log, entries: state.entries };
      return taken;
    } finally {
      if (taken === undefined) closeSync(descriptor);
    }
  }
}

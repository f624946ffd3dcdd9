// Tells whether a lease's holder lives. Each holder listens on a socket, which the kernel closes when the holder dies,
// and touches it while it has a lease, which one that is paused does not. A wrong answer loses nothing: see log-file.ts.
import { once } from 'node:events';
import { chmodSync, closeSync, existsSync, openSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { makeFolder } from '../durable.ts';
import { type HeldLog, StoreFailure } from '../store.ts';
import { recover, SharedSync } from './shared-sync.ts';

const TOUCH_EVERY_MS = 2000;
const SILENCE_MS = 10_000;
const WRITE_AHEAD = '.ahead';

interface Presence {
  /** The folder, by way of a descriptor, since a socket's path may have only 107 bytes. */
  sockets: string;
  close(): void;
}

function isSilent(socket: string): boolean {
  return Date.now() - (statSync(socket, { throwIfNoEntry: false })?.mtimeMs ?? 0) > SILENCE_MS;
}

function isRefusing(socket: string): Promise<boolean> {
  const connection = connect(socket);
  return once(connection, 'connect')
    .then(
      () => false,
      ({ code }: NodeJS.ErrnoException) => code === 'ECONNREFUSED' || code === 'ENOENT',
    )
    .finally(() => connection.destroy());
}

async function appear(folder: string, instance: string): Promise<Presence> {
  await makeFolder(folder);
  const descriptor = openSync(folder, 'r');
  const sockets = `/proc/self/fd/${descriptor}`;
  const server = createServer((connection) => connection.destroy()).unref();
  const close = (): void => {
    server.close();
    closeSync(descriptor);
  };
  try {
    await once(server.listen({ path: join(sockets, instance), exclusive: true }), 'listening');
    // A connection that cannot be accepted has already told its maker what it wanted to know.
    server.on('error', () => {});
    chmodSync(join(sockets, instance), 0o600);
    return { sockets, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** Deals with what dead instances have left. After a crash of the machine, no log may be read before this. */
async function clearUp(folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  const descriptor = openSync(folder, 'r');
  try {
    for (const name of readdirSync(folder)) {
      const socket = `/proc/self/fd/${descriptor}/${name.replace(WRITE_AHEAD, '')}`;
      if (!(await isRefusing(socket))) continue;
      if (name.endsWith(WRITE_AHEAD)) await recover(join(folder, name));
      else if (isSilent(socket)) rmSync(socket, { force: true });
    }
  } finally {
    closeSync(descriptor);
  }
}

/** The leases of one instance. */
export class Leases {
  readonly sharedSync: SharedSync;
  readonly #instance: string = crypto.randomUUID().replaceAll('-', '').slice(0, 12);
  readonly #folder: string;
  /** By path. A log that is still being taken is here too. */
  readonly #held: Map<string, HeldLog | undefined> = new Map();
  #presence: Promise<Presence> | undefined;
  #touches: NodeJS.Timeout | undefined;
  #cleared: Promise<void> | undefined;
  #claims = 0;
  #isClosed = false;

  constructor(folder: string) {
    this.#folder = folder;
    this.sharedSync = new SharedSync(join(folder, this.#instance + WRITE_AHEAD));
  }

  clearUp(): Promise<void> {
    this.#cleared ??= clearUp(this.#folder).catch((error: unknown) => {
      this.#cleared = undefined;
      throw error;
    });
    return this.#cleared;
  }

  /** A name for one lease, which begins with that of its instance. */
  newHolder(): string {
    return `${this.#instance}_${(this.#claims++).toString(36)}`;
  }

  /** Gives `undefined` if this instance has the lease already, or if `claim` does. */
  async take<Taken extends { log: HeldLog }>(
    path: string,
    claim: () => Promise<Taken | undefined>,
  ): Promise<Taken | undefined> {
    if (this.#held.has(path)) return undefined;
    this.#held.set(path, undefined);
    let taken: Taken | undefined;
    try {
      await this.#beAlive();
      taken = await claim();
      if (this.#isClosed) await taken?.log.release();
      this.#checkOpen();
      return taken;
    } finally {
      if (taken && !this.#isClosed) this.#held.set(path, taken.log);
      else this.forget(path);
    }
  }

  forget(path: string): void {
    this.#held.delete(path);
    if (this.#held.size > 0) return;
    clearInterval(this.#touches);
    this.#touches = undefined;
  }

  /** Whether this is another instance, and one that has neither died nor fallen silent. */
  async isRival(holder: string): Promise<boolean> {
    return !holder.startsWith(this.#instance) && this.isAlive(holder);
  }

  async isAlive(holder: string): Promise<boolean> {
    const [instance = ''] = holder.split('_');
    if (instance === '') return false;
    const descriptor = openSync(this.#folder, 'r');
    const socket = `/proc/self/fd/${descriptor}/${instance}`;
    try {
      return !isSilent(socket) && !(await isRefusing(socket));
    } finally {
      closeSync(descriptor);
    }
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await Promise.all([...this.#held.values()].map((log) => log?.release()));
    await this.sharedSync.close();
    (await this.#presence?.catch(() => undefined))?.close();
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new StoreFailure('unavailable', 'Pinion is stopping.');
  }

  async #beAlive(): Promise<void> {
    this.#checkOpen();
    this.#presence ??= appear(this.#folder, this.#instance).catch((error: unknown) => {
      this.#presence = undefined;
      throw error;
    });
    const socket = join((await this.#presence).sockets, this.#instance);
    if (this.#touches) return;
    const touch = (): void => {
      try {
        utimesSync(socket, new Date(), new Date());
      } catch {
        // The folder has been replaced. Other instances may then take over, which is safe.
      }
    };
    touch();
    this.#touches = setInterval(touch, TOUCH_EVERY_MS).unref();
  }
}

// How a command reaches the servers that run on its data folder. Each server listens on a socket there, which only
// its user can open. Where servers share a database, commands go by way of that instead.
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync, statSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { COMMANDS_TOPIC, type Peers } from '../base/peers.ts';
import { listenOnPath } from './http/raw-socket.ts';

const REPLY_LIMIT_MS = 120_000;
const CHECK_EVERY_MS = 300;

let socketsMade = 0;

/** `peers` is set for a store that spans machines. */
export interface Reach {
  dataDir: string;
  peers: Peers | undefined;
}

type Answerer = (request: unknown) => Promise<unknown>;

/** A socket's path may have only 107 bytes, so its folder is reached by way of a descriptor. */
function openSocketFolder(sockets: string): { path: string; close(): void } {
  const descriptor = openSync(sockets, 'r');
  return { path: `/proc/self/fd/${descriptor}`, close: (): void => closeSync(descriptor) };
}

/** Unlike the stream consumers, this leaves the socket open for the answer. */
async function readAll(socket: Socket): Promise<string> {
  const parts: string[] = [];
  socket.setEncoding('utf8').on('data', (part: string) => parts.push(part));
  await once(socket, 'end');
  return parts.join('');
}

/** Gives `undefined` if no server is there. The socket of one that was killed is removed. */
function connectTo(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ path, allowHalfOpen: true }, () => resolve(socket));
    socket.on('error', ({ code }: NodeJS.ErrnoException) => {
      if (code === 'ECONNREFUSED') rmSync(path, { force: true });
      resolve(undefined);
    });
  });
}

/** Connects to each running server in turn, oldest first. */
async function* connections(sockets: string): AsyncGenerator<Socket> {
  const folder = openSocketFolder(sockets);
  try {
    for (const name of readdirSync(folder.path).sort()) {
      const socket = await connectTo(join(folder.path, name));
      if (socket) yield socket;
    }
  } finally {
    folder.close();
  }
}

async function removeDeadSockets(sockets: string): Promise<void> {
  for await (const socket of connections(sockets)) socket.destroy();
}

/** Makes a socket in the folder that is at this path now. */
function listenOnce(sockets: string, answer: Answerer): { isReachable(): boolean; close(): void } {
  mkdirSync(sockets, { recursive: true, mode: 0o700 });
  removeDeadSockets(sockets).catch(() => {});
  const folder = openSocketFolder(sockets);
  const name = `${Date.now()}-${process.pid}-${++socketsMade}`;
  const path = join(folder.path, name);
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.unref().on('error', () => {});
    readAll(socket)
      .then(async (text) => socket.end(JSON.stringify(await answer(JSON.parse(text)))))
      .catch(() => socket.destroy());
  });
  server.on('error', () => {});
  listenOnPath(server.unref(), path);
  const inodeOf = (socketPath: string): number | undefined => statSync(socketPath, { throwIfNoEntry: false })?.ino;
  // The socket may be gone already: a command that comes between bind and listen takes it for a dead one.
  const inode = inodeOf(path);
  return {
    isReachable: (): boolean => inode !== undefined && inodeOf(join(sockets, name)) === inode,
    close(): void {
      // Closing the server removes its socket, for which it needs the folder.
      server.close();
      folder.close();
    },
  };
}

/** Answers commands, and moves when the data folder is replaced. Returns a function that stops it. */
export function listenForCommands(dataDir: string, answer: Answerer, folderName: string = COMMANDS_TOPIC): () => void {
  const sockets = join(dataDir, folderName);
  let listening = listenOnce(sockets, answer);
  let misses = 0;
  const moveIfLost = (): void => {
    misses = !listening.isReachable() && existsSync(dataDir) ? misses + 1 : 0;
    // After one miss, the folder may still be in the middle of being removed.
    if (misses < 2) return;
    const lost = listening;
    listening = listenOnce(sockets, answer);
    lost.close();
    misses = 0;
  };
  const checks = setInterval(() => {
    try {
      moveIfLost();
    } catch {
      // The new folder cannot be used yet. The next check tries again.
    }
  }, CHECK_EVERY_MS).unref();
  return (): void => {
    clearInterval(checks);
    listening.close();
  };
}

/** The answers of the running servers, oldest first: of all, or only of the first. */
export async function askRunning(
  dataDir: string,
  request: unknown,
  all: boolean,
  folderName: string = COMMANDS_TOPIC,
): Promise<unknown[]> {
  const sockets = join(dataDir, folderName);
  if (!existsSync(sockets)) return [];
  const answers: unknown[] = [];
  for await (const socket of connections(sockets)) {
    socket.setTimeout(REPLY_LIMIT_MS, () => socket.destroy(new Error('it gave no answer')));
    socket.end(JSON.stringify(request));
    answers.push(JSON.parse(await readAll(socket)));
    if (!all) break;
  }
  return answers;
}

/** Like `listenForCommands`, but also for commands on other machines. */
export function listenEverywhere(
  { dataDir, peers }: Reach,
  answer: Answerer,
  topic: string = COMMANDS_TOPIC,
): () => void {
  const stops = [listenForCommands(dataDir, answer, topic), peers?.listen(topic, answer)];
  return (): void => {
    for (const stop of stops) stop?.();
  };
}

/** Like `askRunning`, but for the servers of every machine. */
export async function askEverywhere(
  { dataDir, peers }: Reach,
  request: unknown,
  all: boolean,
  topic: string = COMMANDS_TOPIC,
): Promise<unknown[]> {
  if (peers === undefined) return askRunning(dataDir, request, all, topic);
  const asked = (await peers.find(topic)).slice(0, all ? undefined : 1);
  const answers = await Promise.all(asked.map((peer) => peer.ask(request)));
  // The next server is not asked instead, since this one may have done it.
  if (!all && answers.includes(undefined)) throw new Error(`the one on ${asked[0]?.host} stopped before it answered`);
  return answers.filter((answer) => answer !== undefined);
}

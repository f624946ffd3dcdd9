// How a command reaches the servers that run on its data folder: each listens on a socket there, which only its user can open.
import { existsSync, mkdirSync, openSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';

const FOLDER = 'running';
const REPLY_LIMIT_MS = 120_000;

/** By way of a descriptor, since a socket's path may have only 107 bytes. */
function socketFolder(dataDir: string): string {
  return `/proc/self/fd/${openSync(join(dataDir, FOLDER), 'r')}`;
}

function readAll(socket: Socket): Promise<string> {
  let text = '';
  return new Promise((resolve, reject) => {
    socket
      .setEncoding('utf8')
      .on('error', reject)
      .on('end', () => resolve(text));
    socket.on('data', (part: string) => {
      text += part;
    });
  });
}

/** Nothing, if no server is there. The socket of one that was killed is removed. */
function reach(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ path, allowHalfOpen: true }, () => resolve(socket));
    socket.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(void (code === 'ECONNREFUSED' && rmSync(path, { force: true }))),
    );
  });
}

export function listenForCommands(dataDir: string, answer: (request: unknown) => Promise<unknown>): void {
  mkdirSync(join(dataDir, FOLDER), { recursive: true, mode: 0o700 });
  const folder = socketFolder(dataDir);
  for (const name of readdirSync(folder)) void reach(join(folder, name)).then((socket) => socket?.destroy());
  const path = join(folder, `${Date.now()}-${process.pid}`);
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    readAll(socket)
      .then(async (text) => socket.end(JSON.stringify(await answer(JSON.parse(text)))))
      .catch(() => socket.destroy());
  });
  server
    .on('error', () => {})
    .listen(path)
    .unref();
  process.on('exit', () => rmSync(path, { force: true }));
}

/** The answers of the running servers, oldest first: of all, or only of the first. */
export async function askRunning(dataDir: string, request: unknown, all: boolean): Promise<unknown[]> {
  if (!existsSync(join(dataDir, FOLDER))) return [];
  const folder = socketFolder(dataDir);
  const answers: unknown[] = [];
  for (const name of readdirSync(folder).sort()) {
    const socket = await reach(join(folder, name));
    if (!socket) continue;
    socket
      .setTimeout(REPLY_LIMIT_MS, () => socket.destroy(new Error('it gave no answer')))
      .end(JSON.stringify(request));
    answers.push(JSON.parse(await readAll(socket)));
    if (!all) break;
  }
  return answers;
}

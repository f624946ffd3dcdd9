// A real PostgreSQL server for tests, and a proxy that can cut one instance off from it.
import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { needs } from './needs.ts';

const DEBIAN = '/usr/lib/postgresql';
/** PostgreSQL refuses to run as root. */
const NOBODY = 65534;
export const PASSWORD = 'database-password-7f3a';

const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
export const POSTGRES_BIN = [...(process.env.PATH ?? '').split(':'), ...debian].find((folder) =>
  ['initdb', 'pg_ctl', 'psql', 'pg_dump'].every((program) => existsSync(join(folder, program))),
);
export const needsPostgres = needs(POSTGRES_BIN, 'PostgreSQL');

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function freePort() {
  const server = createServer();
  const port = await listening(server);
  await once(server.close(), 'close');
  return port;
}

/** Gives the rows of one statement. */
export async function sql(url, text, values = undefined) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/**
 * Starts a server, which ends with this process at the latest. `settings` go into postgresql.conf: a benchmark wants
 * `{ fsync: 'on' }`. `prepare` may put files into the server's data folder.
 */
export async function startPostgres(settings = {}, prepare = (_data) => {}) {
  const folder = mkdtempSync(join(tmpdir(), 'pinion-postgres-'));
  const data = join(folder, 'data');
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const giveAway = (path) => user && chownSync(path, NOBODY, NOBODY);
  const run = (program, ...args) =>
    promisify(execFile)(join(POSTGRES_BIN, program), ['-D', data, ...args], { ...user, cwd: folder });
  const remove = () => {
    process.off('exit', remove);
    spawnSync(join(POSTGRES_BIN, 'pg_ctl'), ['-D', data, 'stop', '--mode=immediate'], { ...user, cwd: folder });
    rmSync(folder, { recursive: true, force: true });
  };
  process.on('exit', remove);
  giveAway(folder);
  await run('initdb', '--username=postgres', '--auth-local=trust', '--auth-host=scram-sha-256', '--no-sync', '-EUTF8');
  const port = await freePort();
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: folder, fsync: 'off', ...settings };
  for (const [name, value] of Object.entries(all))
    appendFileSync(join(data, 'postgresql.conf'), `${name}='${value}'\n`);
  await prepare(data);
  for (const file of readdirSync(data)) giveAway(join(data, file));

  let databases = 0;
  const server = {
    port,
    /** Holds the server's socket, its `log` and its `data`. */
    folder,
    /** The superuser's URL. */
    admin: `postgres://postgres@localhost:${port}/postgres?host=${folder}`,
    start: () => run('pg_ctl', 'start', '--wait', '--log=log'),
    /** The mode `immediate` is a crash. */
    stop: (mode = 'fast') => run('pg_ctl', 'stop', '--wait', `--mode=${mode}`),
    restart: (mode = 'fast') => server.stop(mode).then(server.start),
    /** Gives the URL of an empty database, whose owner is no superuser. */
    async newDatabase() {
      const name = `test${++databases}`;
      await sql(server.admin, `create database ${name} owner pinion`);
      return `postgres://pinion:${PASSWORD}@127.0.0.1:${port}/${name}`;
    },
    close: () => server.stop('immediate').then(remove, remove),
  };
  await server.start();
  await sql(server.admin, `create role pinion login password '${PASSWORD}'`);
  return server;
}

let shared;

/** An empty database on a server that this file's tests share. A test that stops a server starts its own. */
export async function newDatabase() {
  shared ??= startPostgres();
  return (await shared).newDatabase();
}

/**
 * Stands between an instance and the database at `url`. `refuse` ends all connections and takes no more. `silence`
 * holds all bytes back, and `restore` delivers them and ends either. `onData(bytes, link)` sees what a client sends, before
 * the server does: `link.cut()` ends that connection, `link.mute()` drops its answers, and `false` drops the bytes.
 */
export async function databaseProxy(url) {
  const target = new URL(url);
  const sockets = new Set();
  let state = 'open';
  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'refusing') return client.resetAndDestroy();
    const upstream = connect({ port: Number(target.port), host: target.hostname, noDelay: true });
    let isMuted = false;
    const cut = () => {
      client.destroy();
      upstream.end();
    };
    const link = { cut, mute: () => (isMuted = true) };
    client.on('data', (bytes) => proxy.onData?.(bytes, link) === false || upstream.write(bytes));
    upstream.on('data', (bytes) => isMuted || client.write(bytes));
    for (const socket of [client, upstream]) {
      sockets.add(socket.unref());
      socket.on('error', () => {}).on('close', () => sockets.delete(socket) && cut());
      if (state === 'silent') socket.pause();
    }
  }).unref();
  const proxy = {
    url: Object.assign(new URL(url), { port: await listening(server) }).href,
    onData: undefined,
    refuse() {
      state = 'refusing';
      for (const socket of sockets) socket.destroy();
    },
    silence() {
      state = 'silent';
      for (const socket of sockets) socket.pause();
    },
    restore() {
      state = 'open';
      for (const socket of sockets) socket.resume();
    },
    close() {
      proxy.refuse();
      server.close();
    },
  };
  return proxy;
}

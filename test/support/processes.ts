import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = join(import.meta.dirname, '../..');
export const PINION = [join(ROOT, 'dist/pinion.cjs')];
/** Pinion with some more tools, which reach the parts of the protocol that the built-in ones do not. */
export const FIXTURE = ['--import', 'tsx', join(ROOT, 'test/support/fixture-server.ts')];

const scratchRoot = mkdtempSync(join(tmpdir(), 'pinion-test-'));
const running = new Set();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(scratchRoot, { recursive: true, force: true });
});

export const scratch = () => mkdtempSync(join(scratchRoot, 'folder-'));

/** None of the developer's own settings or data. */
export const cleanEnv = (env = {}) => ({ PATH: process.env.PATH, HOME: scratch(), ...env });

/** A folder with every command of the package, as npm would link them. */
export function commandsFolder() {
  const folder = scratch();
  const { bin } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const [name, file] of Object.entries(bin)) symlinkSync(join(ROOT, file), join(folder, name));
  return folder;
}

export function start(args, env = {}, cwd = ROOT) {
  const child = spawn(process.execPath, args, { env: cleanEnv(env), cwd });
  const exited = once(child, 'close').finally(() => running.delete(child));
  running.add(child);
  const started = {
    child,
    exited,
    stderr: '',
    status: (field) =>
      Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]),
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
  child.stderr.on('data', (part) => {
    started.stderr += part;
  });
  return started;
}

export function runPinion(args, { env = {}, input = '', cwd = ROOT, as = 'pinion' } = {}) {
  return spawnSync(process.execPath, [join(ROOT, `dist/${as}.cjs`), ...args], {
    env: cleanEnv(env),
    input,
    cwd,
    encoding: 'utf8',
    timeout: 30_000,
    maxBuffer: 2 ** 28,
  });
}

export async function eventually(check, what = String(check)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(10)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Never happened: ${what}`);
}

export async function serve({ engine = 'auto', args = [], env = {}, program = PINION, cwd = ROOT } = {}) {
  const server = start([...program, 'serve', '--port=0', `--http-engine=${engine}`, ...args], env, cwd);
  const port = await eventually(() => {
    if (server.child.exitCode !== null) throw new Error(server.stderr);
    return /http:\/\/\S+:(\d+)/.exec(server.stderr)?.[1];
  });
  return Object.assign(server, { port: Number(port), url: `http://127.0.0.1:${port}/mcp` });
}

/** A zombie has ended, though in a container nobody may ever collect it. */
export function isRunning(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export function descendantsOf(ancestor) {
  const parents = readdirSync('/proc').flatMap((name) => {
    try {
      return [[Number(name), Number(/\) \S (\d+)/.exec(readFileSync(`/proc/${name}/stat`, 'utf8'))[1])]];
    } catch {
      return [];
    }
  });
  const below = (pid) => parents.filter(([id, parent]) => id && parent === pid).flatMap(([id]) => [id, ...below(id)]);
  return below(ancestor).filter(isRunning);
}

/** Makes files, and the folders above them, from `{ path: contents }`. */
export function writeTree(files, root = scratch()) {
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    const isRaw = typeof contents === 'string' || contents instanceof Uint8Array;
    writeFileSync(join(root, path), isRaw ? contents : JSON.stringify(contents));
  }
  return root;
}

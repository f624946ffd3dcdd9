import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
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

export function start(args, env = {}) {
  const child = spawn(process.execPath, args, { env: cleanEnv(env), cwd: ROOT });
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

export function runPinion(args, { env = {}, input = '', cwd = ROOT } = {}) {
  return spawnSync(process.execPath, [...PINION, ...args], {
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

export async function serve({ engine = 'auto', args = [], env = {}, program = PINION } = {}) {
  const server = start([...program, 'serve', '--port=0', `--http-engine=${engine}`, ...args], env);
  const port = await eventually(() => {
    if (server.child.exitCode !== null) throw new Error(server.stderr);
    return /http:\/\/\S+:(\d+)/.exec(server.stderr)?.[1];
  });
  return Object.assign(server, { port: Number(port), url: `http://127.0.0.1:${port}/mcp` });
}

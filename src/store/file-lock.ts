// A lock between processes, where base/lock.ts is one within a process.
// The kernel frees it when its holder dies, so none is ever left behind.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, fstatSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createFile } from './durable.ts';

/** Node cannot call flock(2). The lock that the program takes on our descriptor stays when it exits. */
async function lock(descriptor: number, path: string, limitMs: number): Promise<void> {
  const flock = spawn('flock', ['-x', '3'], {
    stdio: ['ignore', 'ignore', 'ignore', descriptor],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
  });
  const timer = setTimeout(() => flock.kill(), limitMs);
  const [code] = await once(flock, 'exit')
    .catch(({ code }: NodeJS.ErrnoException) => {
      throw new Error(`the program flock, of util-linux, did not run (${code})`);
    })
    .finally(() => clearTimeout(timer));
  if (code !== 0) throw new Error(`${path} could not be locked within ${limitMs / 1000} s`);
}

/** Runs `work` while no other holds the lock. `isHeld` turns false if the lock's file is deleted meanwhile. */
export async function withFileLock<Value>(
  path: string,
  limitMs: number,
  work: (isHeld: () => boolean) => Promise<Value>,
): Promise<Value> {
  for (;;) {
    if (!existsSync(path)) await createFile(path, '');
    const file = await open(path, 'r+').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
    // The last holder has deleted it meanwhile.
    if (file === undefined) continue;
    const isHeld = (): boolean => fstatSync(file.fd).nlink > 0;
    try {
      await lock(file.fd, path, limitMs);
      if (isHeld()) return await work(isHeld);
    } finally {
      await file.close();
    }
  }
}

// Builds the bubblewrap (bwrap) command that confines a shell.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { findProgram } from './environment.ts';
import { isWithin, type PathPolicy, realPath } from './path-policy.ts';

export interface SandboxSettings {
  shellWritable: string[];
  shellNetwork: boolean;
}

/**
 * The writable folders above hidden paths. Each is made a mount point, which cannot be renamed; otherwise a shell could
 * move a hidden path to where the next shell would see it.
 */
function parentsToPin(hidden: string[], writable: string[]): string[] {
  const folders = new Set<string>();
  for (const path of hidden) {
    let parent = dirname(path);
    while (parent !== '/' && writable.some((top) => isWithin(parent, top))) {
      folders.add(parent);
      parent = dirname(parent);
    }
  }
  return [...folders];
}

/** The words to put before a command to run it in the sandbox. */
export function sandboxCommand(
  { root, own, secrets }: PathPolicy,
  { shellWritable, shellNetwork }: SandboxSettings,
): string[] {
  const writable = [root, ...shellWritable.map((path) => realPath(path))];
  try {
    // Only a folder that exists can be hidden. If the data folder were missing, the shell could create it.
    mkdirSync(own[0] as string, { recursive: true, mode: 0o700 });
  } catch {
    // If Pinion cannot create it, the shell cannot either.
  }
  const present = [...new Set([...own, ...secrets])].filter((path) => existsSync(path));
  const hidden = present.filter((path) => !present.some((other) => other !== path && isWithin(path, other)));
  const bound = [...new Set([...writable, ...parentsToPin(hidden, writable)])].filter((path) => path !== '/').sort();
  const allWritable = writable.includes('/');
  const resolvConf = realPath('/etc/resolv.conf');
  return [
    findProgram('bwrap') ?? 'bwrap',
    ...['--unshare-all', ...(shellNetwork ? ['--share-net'] : []), '--die-with-parent', '--cap-drop', 'ALL'],
    ...[allWritable ? '--bind' : '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    // Sockets work through a read-only mount, so /tmp and /run (Docker, D-Bus, ssh-agent) are replaced.
    ...(allWritable ? [] : ['--tmpfs', '/tmp', '--setenv', 'TMPDIR', '/tmp']),
    ...['--tmpfs', '/run', '--ro-bind-try', resolvConf, resolvConf],
    ...bound.flatMap((path) => ['--bind-try', path, path]),
    ...hidden.flatMap((path) =>
      statSync(path).isDirectory() ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', '/dev/null', path],
    ),
    // xonsh does not start unless it can make these.
    ...['DATA', 'CONFIG', 'CACHE'].flatMap((kind) => ['--setenv', `XONSH_${kind}_DIR`, '/dev/shm/xonsh']),
    ...['--remount-ro', '/run', '--'],
  ];
}

/** Tries the sandbox, and says why it fails and how to fix that. Returns `undefined` if it works. */
export function sandboxProblem([program = '', ...args]: string[]): string | undefined {
  const { error, status, stderr } = spawnSync(program, [...args, '/bin/sh', '-c', ':'], { cwd: '/', timeout: 10_000 });
  if (status === 0) return undefined;
  if ((error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') {
    return 'bubblewrap is not installed (Debian and Ubuntu: apt install bubblewrap)';
  }
  return `bubblewrap fails here (${error?.message ?? String(stderr).trim()}); allow unprivileged user namespaces`;
}

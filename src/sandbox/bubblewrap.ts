// The boundary around a shell: bubblewrap.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { findProgram } from './environment.ts';
import { isWithin, type PathPolicy, realPath } from './path-policy.ts';

export interface SandboxSettings {
  shellWritable: string[];
  shellNetwork: boolean;
}

/** A mount point cannot be renamed, so no later shell finds a hidden folder under another name. */
function pinned(hidden: string[], writable: string[]): string[] {
  const folders = new Set<string>();
  for (const path of hidden) {
    for (let at = dirname(path); at !== '/' && writable.some((top) => isWithin(at, top)); at = dirname(at))
      folders.add(at);
  }
  return [...folders];
}

export function sandboxCommand(
  { root, own, secrets }: PathPolicy,
  { shellWritable, shellNetwork }: SandboxSettings,
): string[] {
  const writable = [root, ...shellWritable.map((path) => realPath(path))];
  try {
    // What is not there cannot be covered, and the shell could then make it.
    mkdirSync(own[0] as string, { recursive: true, mode: 0o700 });
  } catch {
    // Nor can the shell, then.
  }
  const present = [...new Set([...own, ...secrets])].filter((path) => existsSync(path));
  const hidden = present.filter((path) => !present.some((other) => other !== path && isWithin(path, other)));
  const bound = [...new Set([...writable, ...pinned(hidden, writable)])].filter((path) => path !== '/').sort();
  const whole = writable.includes('/');
  return [
    findProgram('bwrap') ?? 'bwrap',
    ...['--unshare-all', ...(shellNetwork ? ['--share-net'] : []), '--die-with-parent', '--cap-drop', 'ALL'],
    ...[whole ? '--bind' : '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    // A socket works through a read-only mount, and those of Docker, D-Bus and the SSH agent are in these two.
    ...(whole ? [] : ['--tmpfs', '/tmp', '--setenv', 'TMPDIR', '/tmp']),
    ...['--tmpfs', '/run', '--ro-bind-try', realPath('/etc/resolv.conf'), realPath('/etc/resolv.conf')],
    ...bound.flatMap((path) => ['--bind-try', path, path]),
    ...hidden.flatMap((path) =>
      statSync(path).isDirectory() ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', '/dev/null', path],
    ),
    // xonsh does not start unless it can make these.
    ...['DATA', 'CONFIG', 'CACHE'].flatMap((kind) => ['--setenv', `XONSH_${kind}_DIR`, '/dev/shm/xonsh']),
    ...['--remount-ro', '/run', '--'],
  ];
}

/** Why the sandbox does not work here, and how to mend that. Nothing, if it works. */
export function sandboxProblem([program = '', ...args]: string[]): string | undefined {
  const { error, status, stderr } = spawnSync(program, [...args, '/bin/sh', '-c', ':'], { cwd: '/', timeout: 10_000 });
  if (status === 0) return undefined;
  if ((error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT')
    return 'bubblewrap is not installed (Debian and Ubuntu: apt install bubblewrap)';
  return `bubblewrap fails here (${error?.message ?? String(stderr).trim()}); allow unprivileged user namespaces`;
}

// Builds the bubblewrap (bwrap) command that confines a shell.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { findProgram } from './environment.ts';
import { createOwnPaths, foldersToFreeze, foldersToRebuild, isWithinAny, parentsOf, rebuild } from './hiding.ts';
import { isWithin, type PathPolicy, realPath } from './path-policy.ts';

export interface SandboxSettings {
  shellWritable: string[];
  shellNetwork: boolean;
  shellAllowHost: string[];
}

/** What a sandbox shares with others. */
export interface Shared {
  tmp: string | undefined;
  mounts: string[];
  /** Set if it starts inside a network namespace that is already apart from the host's. */
  keepsNetwork: boolean;
}

export function writablePaths({ root, worktree }: PathPolicy, { shellWritable }: SandboxSettings): string[] {
  return [root, ...shellWritable.map((path) => realPath(path)), ...(worktree?.writable ?? [])];
}

/** The words to put before a command to run it in the sandbox. */
export function sandboxCommand(policy: PathPolicy, settings: SandboxSettings, shared?: Shared): string[] {
  const writable = writablePaths(policy, settings);
  createOwnPaths(policy, writable);
  const rebuilt = foldersToRebuild(policy, writable).sort();
  const frozen = foldersToFreeze(policy, writable);
  const all = [...new Set([...policy.own, ...policy.secrets])];
  const present = all.filter((path) => existsSync(path));
  const covered = present
    .filter((path) => !present.some((other) => other !== path && isWithin(path, other)))
    .filter((path) => !rebuilt.includes(dirname(path)));
  // A mount point cannot be renamed. Otherwise a shell could move a hidden path to where the next shell would see it.
  const pinned = [...covered, ...policy.ownLinks].flatMap(parentsOf).filter((path) => isWithinAny(path, writable));
  const bound = [...new Set([...writable, ...pinned])].filter((path) => path !== '/').sort();
  const allWritable = writable.includes('/');
  const resolvConf = realPath('/etc/resolv.conf');
  const repository = policy.worktree?.repository;
  const tmp = shared?.tmp ? ['--bind', shared.tmp, '/tmp'] : ['--tmpfs', '/tmp'];
  return [
    findProgram('bwrap') ?? 'bwrap',
    ...['--unshare-all', ...(shared?.keepsNetwork || settings.shellNetwork ? ['--share-net'] : [])],
    ...['--die-with-parent', '--cap-drop', 'ALL'],
    ...[allWritable ? '--bind' : '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
    // Sockets work through a read-only mount, so /tmp and /run (Docker, D-Bus, ssh-agent) are replaced.
    ...(allWritable ? [] : [...tmp, '--setenv', 'TMPDIR', '/tmp']),
    ...['--tmpfs', '/run', '--ro-bind-try', resolvConf, resolvConf, ...(shared?.mounts ?? [])],
    ...rebuilt.flatMap((folder) => rebuild(folder, all, '--ro-bind-try')),
    ...(repository ? ['--ro-bind-try', repository, repository] : []),
    ...bound.flatMap((path) => (frozen.includes(path) ? rebuild(path, [], '--bind-try') : ['--bind-try', path, path])),
    ...covered.flatMap((path) =>
      statSync(path).isDirectory() ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', '/dev/null', path],
    ),
    // xonsh does not start unless it can make these.
    ...['DATA', 'CONFIG', 'CACHE'].flatMap((kind) => ['--setenv', `XONSH_${kind}_DIR`, '/dev/shm/xonsh']),
    ...[...rebuilt, ...frozen.filter((path) => path !== '/'), '/run'].flatMap((path) => ['--remount-ro', path]),
    '--',
  ];
}

const appArmorCure = (program: string): string =>
  `Where AppArmor forbids them, as on Ubuntu 24.04, put "abi <abi/4.0>, profile bwrap ${program} flags=(unconfined) ` +
  '{ userns, }" in /etc/apparmor.d/bwrap, and run "sudo systemctl reload apparmor"';

/** Tries the sandbox, and says why it fails and how to fix that. Returns `undefined` if it works. */
export function sandboxProblem([program = '', ...args]: string[]): string | undefined {
  const { error, status, stderr } = spawnSync(program, [...args, '/bin/sh', '-c', ':'], { cwd: '/', timeout: 10_000 });
  if (status === 0) return undefined;
  if ((error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') {
    return 'bubblewrap is not installed (Debian and Ubuntu: apt install bubblewrap)';
  }
  return `bubblewrap fails here (${error?.message ?? String(stderr).trim()}); allow unprivileged user namespaces. ${appArmorCure(program)}`;
}

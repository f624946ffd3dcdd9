// Says why bubblewrap does not work here, and what to do about it.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { findProgram, inheritedEnvironment } from './environment.ts';

/** What bears on a process's right to make namespaces. */
export interface NamespaceFacts {
  /** The text of a file in /proc, or ''. */
  proc(name: string): string;
  isContainer: boolean;
}

function proc(name: string): string {
  try {
    return readFileSync(`/proc/${name}`, 'utf8').trim();
  } catch {
    return '';
  }
}

const IN_CONTAINER =
  'This is a container that forbids what it needs. Start it with --security-opt seccomp=unconfined ' +
  '--security-opt apparmor=unconfined --security-opt systempaths=unconfined (Podman: unmask=ALL)';

/** The cure for what bubblewrap printed. */
export function cureFor(message: string, program: string, { proc, isContainer }: NamespaceFacts): string {
  const sysctl = (setting: string): string =>
    `User namespaces are switched off. Run "sudo sysctl -w ${setting}"${isContainer ? " on the container's host" : ''}`;
  if (!/namespace|uid map|gid map|RTM_NEW|mount proc|make \/ slave|pivot_root/i.test(message)) {
    return 'Mend what that names, or install bubblewrap again';
  }
  if (proc('sys/user/max_user_namespaces') === '0') return sysctl('user.max_user_namespaces=15000');
  if (/ENOSPC|No space/.test(message)) {
    return 'No more user namespaces may be made here. Raise user.max_user_namespaces, or run Pinion outside the container or sandbox that limits them';
  }
  if (proc('sys/kernel/unprivileged_userns_clone') === '0') return sysctl('kernel.unprivileged_userns_clone=1');
  if (isContainer) return IN_CONTAINER;
  if (/^Seccomp:\s*2/m.test(proc('self/status'))) {
    return "A system call filter forbids user namespaces. Under systemd, add Pinion's drop-in shell.conf. In a container, allow them in its seccomp profile";
  }
  if (proc('sys/kernel/apparmor_restrict_unprivileged_userns') === '1') {
    return (
      `AppArmor forbids user namespaces. Put "abi <abi/4.0>, profile bwrap ${program} flags=(unconfined) { userns, }" ` +
      'in /etc/apparmor.d/bwrap, and run "sudo systemctl reload apparmor"'
    );
  }
  return 'Allow unprivileged user namespaces, or run Pinion outside the container or chroot that forbids them';
}

/** Tries the sandbox, and says why it fails and how to fix that. Returns `undefined` if it works. */
export function sandboxProblem([program = '', ...args]: string[]): string | undefined {
  const bwrap = findProgram('bwrap');
  if (bwrap === undefined) return 'bubblewrap is not installed (Debian and Ubuntu: apt install bubblewrap)';
  const { error, status, stderr } = spawnSync(program, [...args, '/bin/sh', '-c', ':'], {
    cwd: '/',
    env: inheritedEnvironment(),
    timeout: 10_000,
  });
  if (status === 0) return undefined;
  const message = error?.message ?? String(stderr).trim();
  const { container, KUBERNETES_SERVICE_HOST } = process.env;
  const isContainer =
    Boolean(container || KUBERNETES_SERVICE_HOST) || ['/.dockerenv', '/run/.containerenv'].some(existsSync);
  return `bubblewrap fails here (${message}). ${cureFor(message, bwrap, { proc, isContainer })}`;
}

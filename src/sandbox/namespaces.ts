// The commands that make the namespaces which several sandboxes share, and that enter them.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type SandboxSettings, sandboxCommand } from './bubblewrap.ts';
import { Covers } from './covers.ts';
import { findProgram, inheritedEnvironment } from './environment.ts';
import type { PathPolicy } from './path-policy.ts';

const PID = 'HOLDER_PID';
/** The holder fills the pipe and waits, until the other side ends. */
const TRIAL_HOLD: string[] = ['/bin/sh', '-c', 'echo $$; PATH=$PATH:/usr/bin:/bin; exec cat /dev/zero 2>/dev/null'];

const nsenter = (): string => findProgram('nsenter') ?? '/usr/bin/nsenter';
const quoted = (words: string[]): string =>
  words.map((word) => (word === PID ? '"$pid"' : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ');

/** The words to put before the idle process that holds the namespaces. */
export function holdCommand({ shellNetwork }: SandboxSettings, overlays: string[]): string[] {
  const network = shellNetwork ? [] : ['--unshare-net'];
  return [findProgram('bwrap') ?? 'bwrap', '--unshare-user', ...network, '--dev-bind', '/', '/', ...overlays, '--'];
}

export function enterCommand({ shellNetwork }: SandboxSettings, holderPid: string): string[] {
  return [nsenter(), '-t', holderPid, '-U', '-m', ...(shellNetwork ? [] : ['-n']), '--preserve-credentials', '--'];
}

/** Tries a sandbox inside shared namespaces, and says why it fails and how to fix that. `undefined` if it works. */
export function sharingProblem(policy: PathPolicy, settings: SandboxSettings): string | undefined {
  if (!existsSync(nsenter())) return 'nsenter is not installed (Debian and Ubuntu: apt install util-linux)';
  const hold = quoted([...holdCommand(settings, []), ...TRIAL_HOLD]);
  const script = `${hold} | { read -r pid && ${quoted(enterCommand(settings, PID))} "$@" /bin/sh -c :; }`;
  const sandbox = sandboxCommand(new Covers(policy), settings, { tmp: undefined, mounts: [], keepsNetwork: true });
  const { error, status, stderr } = spawnSync('/bin/sh', ['-c', script, 'sh', ...sandbox], {
    cwd: '/',
    env: inheritedEnvironment(),
    timeout: 10_000,
  });
  if (status === 0) return undefined;
  const cause = error?.message ?? String(stderr).trim();
  return `nsenter, or bubblewrap inside it, fails here (${cause}); allow setns and nested user namespaces`;
}

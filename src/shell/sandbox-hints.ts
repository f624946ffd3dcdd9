// Tells a model what the sandbox allows, and which flag would let a failed command through.
import { basename } from 'node:path';
import type { SandboxSettings } from '../sandbox/bubblewrap.ts';
import type { SandboxSetup } from './messages.ts';

const READ_ONLY = /EROFS|Read-only file system/i;
const PACKED_REFS = /packed-refs\.lock'?: Read-only file system/;
const MEETS_COVER = /can only add regular files|unsupported file type|paths are ignored by|resource busy/;
const NO_NETWORK = /EAI_AGAIN|ENOTFOUND|ENETUNREACH|not resolve|name resolution|Network is unreachable/i;

export function describeSandbox({ shellNetwork, shellAllowHost }: SandboxSettings): string {
  const hosts = ['its own loopback', ...shellAllowHost].join(', ');
  const reach = shellNetwork ? 'the network' : `no network but ${hosts}`;
  return `The shell writes only its root and /tmp, and reaches ${reach}.`;
}

/** `covered` holds the paths that the shell's sandbox hides. `exitCode` is null while the command runs. */
export function hintFor(
  output: string,
  exitCode: number | null,
  { policy, settings }: SandboxSetup,
  covered: string[],
): string | undefined {
  // git prints the next two errors even where it exits with 0.
  if (policy.worktree && PACKED_REFS.test(output)) {
    return (
      'The error about packed-refs.lock does not stop a commit, but git cannot delete or rename a branch or a tag ' +
      `from this linked worktree. Do that outside the sandbox, or use --shell-writable ${policy.worktree.repository}, ` +
      'which also lets the shell change its hooks and config.'
    );
  }
  const hidden =
    covered.length > 0 && MEETS_COVER.test(output) && covered.find((path) => output.includes(basename(path)));
  if (hidden) {
    return (
      `The sandbox hides ${hidden}, which may hold keys, so git ignores it and cannot change it. If git tracks it, ` +
      '"git update-index --skip-worktree FILE" keeps its local text out of commits. --shell-writable FILE uncovers it.'
    );
  }
  if (exitCode === 0) return undefined;
  const { shellNetwork, shellAllowHost } = settings;
  if (READ_ONLY.test(output)) return 'The sandbox writes only under the root and /tmp. --shell-writable adds a path.';
  if (shellNetwork || !NO_NETWORK.test(output)) return undefined;
  if (shellAllowHost.length > 0) {
    return (
      `The sandbox reaches ${shellAllowHost.join(', ')} only through the proxy in $HTTPS_PROXY, and this program ` +
      'seems not to use it. Point it at that proxy, or allow all with --shell-network.'
    );
  }
  return 'The sandbox has no network. --shell-allow-host lets a host through its proxy, and --shell-network allows all.';
}

// Tells a model what the sandbox allows, and which flag would let a failed command through.
import type { SandboxSettings } from '../sandbox/bubblewrap.ts';

const READ_ONLY = /EROFS|Read-only file system/i;
const NO_NETWORK = /EAI_AGAIN|ENOTFOUND|ENETUNREACH|not resolve|name resolution|Network is unreachable/i;

export function describeSandbox({ shellNetwork, shellAllowHost }: SandboxSettings): string {
  const hosts = ['its own loopback', ...shellAllowHost].join(', ');
  const reach = shellNetwork ? 'the network' : `no network but ${hosts}`;
  return `Where sandboxed, it writes only its root and /tmp, and reaches ${reach}.`;
}

export function hintFor(output: string, { shellNetwork }: SandboxSettings): string | undefined {
  if (READ_ONLY.test(output)) return 'The sandbox writes only under the root and /tmp. --shell-writable adds a path.';
  if (shellNetwork || !NO_NETWORK.test(output)) return undefined;
  return 'The sandbox has no network. --shell-allow-host lets a host through its proxy, and --shell-network allows all.';
}

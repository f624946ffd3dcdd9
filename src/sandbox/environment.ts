import { accessSync, constants } from 'node:fs';
import { dirname, resolve } from 'node:path';

const DEFAULT_PATH = '/usr/local/bin:/usr/bin:/bin';
const BASIC = /^(HOME|LOGNAME|USER|PATH|SHELL|TERM|LANG|LC_ALL|TZ|TMPDIR)$/;
const PROXIES = /^((https?|all|no)_proxy|NODE_USE_ENV_PROXY)$/i;
const AUTHORITIES = /^(NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE)$/;
const TOOLS_AUTHORITIES = /^(GIT_SSL_CAINFO|PIP_CERT|UV_NATIVE_TLS|DENO_CERT|DENO_TLS_CA_STORE)$/;
const FOR_SERVERS: readonly RegExp[] = [BASIC, PROXIES, AUTHORITIES, TOOLS_AUTHORITIES];

/** Pinion's own environment, without its settings and its token. */
export function inheritedEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('PINION_'));
  return Object.fromEntries(kept) as Record<string, string>;
}

/** The environment of an MCP server that Pinion runs: its own variables, and the few that it needs to run at all. */
export function serverEnvironment(own: Record<string, string> = {}): Record<string, string> {
  const inherited = Object.entries(inheritedEnvironment()).filter(([name]) =>
    FOR_SERVERS.some((set) => set.test(name)),
  );
  // Otherwise an inherited `https_proxy` would win over the server's own `HTTPS_PROXY`.
  const ownNames = Object.keys(own).map((name) => name.toUpperCase());
  const kept = inherited.filter(([name]) => !(PROXIES.test(name) && ownNames.includes(name.toUpperCase())));
  const variables = { ...Object.fromEntries(kept), ...own };
  // A host may start Pinion by node's full path, as under nvm, with no node on the PATH.
  const folders = (variables.PATH || DEFAULT_PATH).split(':');
  const nodeFolder = dirname(process.execPath);
  if (folders.at(-1) !== nodeFolder) folders.push(nodeFolder);
  return { ...variables, PATH: folders.join(':') };
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The full path of a program, as a shell would find it. */
export function findProgram(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? DEFAULT_PATH).split(':');
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

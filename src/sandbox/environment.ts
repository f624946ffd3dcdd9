import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fitsWildcard } from '../base/glob.ts';
import { UserError } from '../base/user-error.ts';

const DEFAULT_PATH = '/usr/local/bin:/usr/bin:/bin';
const BASIC = /^(HOME|LOGNAME|USER|PATH|SHELL|TERM|LANG|LC_ALL|TZ|TMPDIR)$/;
const PROXIES = /^((https?|all|no)_proxy|NODE_USE_ENV_PROXY)$/i;
const AUTHORITIES = /^(NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE)$/;
const TOOLS_AUTHORITIES = /^(GIT_SSL_CAINFO|PIP_CERT|UV_NATIVE_TLS|DENO_CERT|DENO_TLS_CA_STORE)$/;
const FOR_SERVERS: readonly RegExp[] = [BASIC, PROXIES, AUTHORITIES, TOOLS_AUTHORITIES];
/** Where a user's compilers, caches and settings are. */
const FOLDERS =
  /^((JAVA|CARGO|RUSTUP)_HOME|GO(ROOT|PATH|CACHE)|VIRTUAL_ENV|LD_LIBRARY_PATH|XDG_(CONFIG|DATA|CACHE)_HOME|(PIP|UV)_CACHE_DIR|npm_config_cache)$/;
const FOR_SHELLS: readonly RegExp[] = [...FOR_SERVERS, FOLDERS, /^LC_[A-Z]+$/];
/** Pinion's own secrets that are not named PINION_. */
const OWN_SECRETS = /^(OTEL_\w*HEADERS|CREDENTIALS_DIRECTORY)$/;
const LOGIN_IN_URL = /^(\w+:\/\/)?.*@/s;

/** Pinion's own environment, without its settings and its token. */
export function inheritedEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('PINION_'));
  return Object.fromEntries(kept) as Record<string, string>;
}

/** The environment of a trusted script's tclsh. */
export function trustedEnvironment(): Record<string, string> {
  return Object.fromEntries(Object.entries(inheritedEnvironment()).filter(([name]) => !OWN_SECRETS.test(name)));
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

/**
 * The environment of a shell: a short safe list, and the variables that fit `asked` (--shell-env). A wildcard stands
 * for none of `withheld`, which are known to be secrets.
 */
export function shellEnvironment(
  asked: string[] = [],
  withheld: string[] = [],
  from: Record<string, string> = inheritedEnvironment(),
): Record<string, string> {
  const kept = Object.entries(from).flatMap(([name, value]) => {
    const isSecret = withheld.includes(name) || OWN_SECRETS.test(name);
    if (asked.some((pattern) => (isSecret ? pattern === name : fitsWildcard(name, pattern)))) return [[name, value]];
    if (!FOR_SHELLS.some((set) => set.test(name))) return [];
    return [[name, PROXIES.test(name) ? value.replace(LOGIN_IN_URL, '$1') : value]];
  });
  return Object.fromEntries(kept);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of a program, as a shell would find it. */
export function findProgram(
  name: string,
  path: string = process.env.PATH ?? DEFAULT_PATH,
  cwd: string = '.',
): string | undefined {
  const folders = name.includes('/') ? ['.'] : path.split(':');
  return folders.map((folder) => resolve(cwd, folder, name)).find(isProgram);
}

/** The PATH for the system's tools that Pinion itself runs, which the user's own may leave out. */
export const systemPath = (): string => [DEFAULT_PATH, process.env.PATH].filter(Boolean).join(':');

/** The full path of one of the system's tools. */
export function systemProgram(name: string, inPackage: string): string {
  const program = findProgram(name, systemPath());
  if (program) return program;
  throw new UserError(`The program ${name} was not found. Install ${inPackage}, or put its folder on the PATH.`);
}

// Chooses the proxy for a URL, from the variables that curl reads.
import { BlockList, isIP } from 'node:net';

type Environment = Record<string, string | undefined>;

const NEVER_PROXIED: readonly string[] = ['localhost', '127.0.0.1', '::1'];

/** The lower-case name wins, as in curl. */
function nameInUse(name: string, environment: Environment): string | undefined {
  return [name, name.toUpperCase()].find((spelling) => environment[spelling]);
}

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

function isInRange(host: string, range: string): boolean {
  const [address = '', bits] = range.split('/');
  const length = familyOf(address) === 'ipv4' ? 32 : 128;
  const prefix = bits === undefined ? length : Number.parseInt(bits, 10);
  if (!isIP(address) || !(prefix >= 0 && prefix <= length)) return false;
  const list = new BlockList();
  list.addSubnet(address, prefix, familyOf(address));
  return list.check(host, familyOf(host));
}

/** An entry of NO_PROXY is `*`, or a domain, an address or a range, with an optional port. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, withoutBrackets(name));
  const domain = name.replace(/^\*?\./, '');
  return host === domain || host.endsWith(`.${domain}`);
}

/** Gives `undefined` for a direct connection. Throws if the proxy cannot be used, since going round it may be unsafe. */
export function proxyFor(url: URL, environment: Environment): URL | undefined {
  const isSecure = url.protocol === 'https:';
  const host = withoutBrackets(url.hostname);
  const variable =
    nameInUse(isSecure ? 'https_proxy' : 'http_proxy', environment) ?? nameInUse('all_proxy', environment);
  if (variable === undefined || NEVER_PROXIED.includes(host)) return undefined;

  const port = url.port || (isSecure ? '443' : '80');
  const entries = (environment.no_proxy || environment.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  if (entries.some((entry) => exempts(entry, host, port))) return undefined;

  const value = environment[variable] as string;
  const address = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL('/', address);
  throw new Error(`${variable} is not an http:// or https:// proxy. Correct it, or add ${host} to NO_PROXY`);
}

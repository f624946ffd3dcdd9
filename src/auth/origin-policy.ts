const LOOPBACK = /^(localhost|.+\.localhost|127(\.\d{1,3}){3}|\[::1\]|::1)$/i;
const ADDRESS = /^(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:.]+\])$/;
const AUTHORITY = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/;
const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/(.+)$/;

export interface OriginSettings {
  host: string;
  allowHost: readonly string[];
  allowOrigin: readonly string[];
}

/** The name in `name:port`, in lower case. */
export function hostName(authority: string): string | undefined {
  return AUTHORITY.exec(authority.toLowerCase())?.[1];
}

/** Whether the server is meant to be reached from other machines, directly or through a proxy. */
export function isOpenToOthers({ host, allowHost }: OriginSettings): boolean {
  return ![host, ...allowHost].every((name) => LOOPBACK.test(name));
}

/** Keeps other people's web pages out: by their `Origin`, and by `Host` against DNS rebinding. */
export class OriginPolicy {
  readonly #hosts: Set<string>;
  readonly #origins: Set<string>;
  readonly #anyAddress: boolean;
  /** Nearly every request has the `Host` of the one before. */
  #lastGoodHost: string | undefined;

  constructor({ host, allowHost, allowOrigin }: OriginSettings) {
    this.#hosts = new Set([host.toLowerCase(), ...allowHost]);
    this.#origins = new Set(allowOrigin);
    this.#anyAddress = !LOOPBACK.test(host);
  }

  allowsHost(header: string): boolean {
    if (header === this.#lastGoodHost) return true;
    const name = hostName(header);
    if (name === undefined) return false;
    // Rebinding needs a name, so a server that listens beyond loopback may answer to any numeric address.
    const allowed =
      LOOPBACK.test(name) || this.#hosts.has(name) || this.#hosts.has('*') || (this.#anyAddress && ADDRESS.test(name));
    if (allowed) this.#lastGoodHost = header;
    return allowed;
  }

  /** `host` is the request's own, already allowed: the console's page has that origin. */
  allowsOrigin(header: string, host: string): boolean {
    const origin = header.toLowerCase();
    if (/^https?:\/\/(.+)$/.exec(origin)?.[1] === host.toLowerCase()) return true;
    const name = hostName(ORIGIN.exec(origin)?.[1] ?? '');
    return name !== undefined && (LOOPBACK.test(name) || this.#origins.has(origin) || this.#origins.has('*'));
  }
}

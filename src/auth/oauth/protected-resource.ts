const METADATA_PATH = '/.well-known/oauth-protected-resource';
/** A client may be given the public URL with any of these after it. */
const ENDINGS: readonly string[] = ['', '/', '/mcp', '/mcp/', '/sse'];
const FOR_ANY_ORIGIN = /^\/(\.well-known\/|oauth\/(register|token|revoke)$)/;

/** Pinion as OAuth sees it: its address, and how a client learns where to sign in (RFC 9728). */
export class ProtectedResource {
  /** The public URL, with no slash at its end. */
  readonly url: string;
  /** The public URL's own path. Usually it is empty. */
  readonly basePath: string;
  /** Every spelling of this server that a token may be meant for. */
  readonly audiences: string[];
  /** What a client should ask for. */
  scopes: readonly string[];
  readonly #origin: string;
  readonly #issuer: string;

  constructor(url: string, issuer: string, scopes: readonly string[]) {
    this.url = url;
    this.#origin = new URL(url).origin;
    this.basePath = url.slice(this.#origin.length);
    this.audiences = ENDINGS.map((ending) => url + ending);
    this.#issuer = issuer;
    this.scopes = scopes;
  }

  /** A proxy may pass the public URL's path on, or take it off. */
  localPath(path: string): string {
    if (path === this.basePath) return '/';
    return path.startsWith(`${this.basePath}/`) ? path.slice(this.basePath.length) : path;
  }

  /** A client in a web page discovers, registers and gets its tokens from an origin that the operator never named. */
  isForAnyOrigin(path: string): boolean {
    return FOR_ANY_ORIGIN.test(path);
  }

  isNamedBy(resource: string): boolean {
    return URL.canParse(resource) && this.audiences.includes(new URL(resource).href);
  }

  /** The `WWW-Authenticate` for a request to this path. Clients insist that the metadata name the URL they were given. */
  challenge(path: string, error: string | undefined): string {
    const ending = path !== '/' && ENDINGS.includes(path) ? path : '';
    const parameters = [
      error && `error="${error}"`,
      `resource_metadata="${this.#origin}${METADATA_PATH}${this.basePath}${ending}"`,
      this.scopes.length > 0 && `scope="${this.scopes.join(' ')}"`,
    ];
    return `Bearer ${parameters.filter(Boolean).join(', ')}`;
  }

  /** Gives `undefined` if the path is not that of the metadata. */
  metadataAt(path: string): object | undefined {
    const ending = ENDINGS.find(
      (each) => path === METADATA_PATH + this.basePath + each || path === METADATA_PATH + each,
    );
    if (ending === undefined) return undefined;
    return {
      resource: this.url + ending,
      resource_name: 'Pinion',
      authorization_servers: [this.#issuer],
      scopes_supported: this.scopes.length > 0 ? this.scopes : undefined,
      bearer_methods_supported: ['header'],
    };
  }
}

import { UserError } from '../user-error.ts';
import { type Caller, type Right, SWITCHES } from './rights.ts';

export interface CredentialSettings {
  on: ReadonlySet<Right>;
  anonymous: readonly Right[];
  token: string | undefined;
}

/** Tells who an HTTP caller is. */
export class Credentials {
  readonly #anonymous: Caller | undefined;
  readonly #owner: Caller;
  readonly #token: Buffer | undefined;

  constructor({ on, anonymous, token }: CredentialSettings) {
    const off = anonymous.find((right) => !on.has(right));
    if (off)
      throw new UserError(`--anonymous gives the ${off} right, which is off. Add ${SWITCHES[off]}, or leave it out.`);
    this.#anonymous = anonymous.length > 0 ? { id: 'anonymous', rights: new Set(anonymous) } : undefined;
    this.#owner = { id: 'PINION_TOKEN', rights: on };
    this.#token = token ? Buffer.from(token) : undefined;
  }

  /** Nobody, for a wrong token, and for no token where anonymous callers have no rights. */
  identify(authorization: string): Caller | undefined {
    if (authorization === '') return this.#anonymous;
    const offered = Buffer.from(/^bearer +(.+)$/i.exec(authorization)?.[1] ?? '');
    if (offered.length !== this.#token?.length) return undefined;
    return process.getBuiltinModule('node:crypto').timingSafeEqual(offered, this.#token) ? this.#owner : undefined;
  }
}

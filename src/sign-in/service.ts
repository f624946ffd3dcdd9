// Sign-in as the gateway sees it. Only this file of sign-in/ loads at the start, and the rest on first use.

import { Listeners } from '../base/listeners.ts';
import type { SignInService } from '../gateway/accounts/service.ts';
import type { ServerConfig } from '../gateway/settings/format.ts';
import type { SignIns } from './sign-ins.ts';

export class LazySignIn implements SignInService {
  /** Fires once, before any token can be refreshed. */
  readonly firstUse: Listeners = new Listeners();
  readonly #arguments: ConstructorParameters<typeof SignIns>;
  #signIns: SignIns | undefined;

  constructor(...given: ConstructorParameters<typeof SignIns>) {
    this.#arguments = given;
  }

  get tokens(): string[] {
    return this.#signIns?.tokens ?? [];
  }

  get isChanging(): boolean {
    return this.#signIns?.isChanging === true;
  }

  async load(): Promise<SignIns> {
    const { SignIns } = await import('./sign-ins.ts');
    if (this.#signIns === undefined) this.firstUse.emit();
    this.#signIns ??= new SignIns(...this.#arguments);
    return this.#signIns;
  }

  async authorizerFor(config: ServerConfig): ReturnType<SignIns['authorizerFor']> {
    return (await this.load()).authorizerFor(config);
  }

  async loginIdOf(config: ServerConfig, callerId?: string): Promise<string | undefined> {
    const signIns = await this.load();
    const signIn =
      callerId === undefined ? (await signIns.ofChild(config)).signIn : await signIns.ofCaller(config, callerId);
    return signIn?.login?.id;
  }

  async isMissing(config: ServerConfig, callerId?: string): Promise<boolean> {
    return (await this.load()).isMissing(config, callerId);
  }

  async askCaller(...given: Parameters<SignInService['askCaller']>): Promise<void> {
    const { askCaller } = await import('./ask-caller.ts');
    await askCaller(await this.load(), ...given);
  }

  async revokeAll(id: string, config?: ServerConfig): Promise<string | undefined> {
    const [signIns, { endSignIns }] = await Promise.all([this.load(), import('./ending.ts')]);
    return (await endSignIns({ signIns, id, config }, signIns.filesOf(id))).outcome;
  }

  async close(): Promise<void> {
    await this.#signIns?.close();
  }
}

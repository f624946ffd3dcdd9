import { type ChildProcess, fork } from 'node:child_process';
import { builtFile } from '../base/product.ts';
import { messageOf } from '../base/shortage.ts';
import type { Caller, Owner } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import { shellEnvironment } from '../sandbox/environment.ts';
import type { FromShellWorker, Outcome, ShellAccess, ShellAction, ShellSetup, ToShellWorker } from './messages.ts';
import { OutputParts } from './output-parts.ts';

interface Pending {
  context: CallContext;
  reports: number;
  parts: OutputParts;
  resolve(outcome: Outcome): void;
}

/** The server's handle on the shell worker. */
export class WorkerProcess {
  /** False once the worker has ended, or been told to. */
  isServing = true;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  /** The owners that have used the worker, each with the number that stands for it there, and its default shell's folder. */
  readonly #owners: Map<Owner, { key: number; callerId: string; folder?: string; disown(): void }> = new Map();
  readonly #pending: Map<number, Pending> = new Map();
  readonly #onRefusedHost: (caller: string, host: string) => void;
  #lastId = 0;
  /** The last request that the worker had seen when it said that it has no sessions. */
  #idleAt = -1;

  constructor(setup: ShellSetup, onRefusedHost: (caller: string, host: string) => void) {
    this.#onRefusedHost = onRefusedHost;
    this.#child = fork(builtFile('shell-worker.cjs'), {
      env: shellEnvironment(),
      execArgv: ['--max-semi-space-size=2'],
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      // So that Control-C at the server's own terminal lets calls drain.
      detached: true,
    });
    this.#child.on('message', (message: FromShellWorker) => this.#receive(message));
    this.#child.on('error', (error) => this.#lost(messageOf(error)));
    this.#child.on('exit', (code, signal) => this.#lost(signal ?? `exit code ${code}`));
    this.#exited = new Promise((resolve) => this.#child.on('exit', resolve).on('error', resolve));
    this.#post({ setup });
  }

  async act(session: string, action: ShellAction, access: ShellAccess, context: CallContext): Promise<Outcome> {
    const id = ++this.#lastId;
    const { caller, nesting } = context;
    const parts = new OutputParts(context.openHold());
    const request = { session, action, access, maxResultBytes: nesting?.maxResultBytes };
    this.#post({ id, owner: this.#keyOf(caller), origin: caller.owner.origin, request });
    const stopListening = context.onCancel(() => this.#post({ cancel: id }));
    const outcome = await new Promise<Outcome>((resolve) =>
      this.#pending.set(id, { context, reports: 0, parts, resolve }),
    );
    stopListening();
    const whole = parts.complete(outcome);
    const known = session === 'default' ? this.#owners.get(caller.shellOwner) : undefined;
    if (known && !('refusal' in whole)) known.folder = 'result' in whole ? whole.result.cwd : undefined;
    return whole;
  }

  folderOf(owner: Owner): string | undefined {
    return this.#owners.get(owner)?.folder;
  }

  serves(owner: Owner): boolean {
    return this.#owners.has(owner);
  }

  /** Resolves once the worker has killed its shells and gone. */
  async stop(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    await this.#exited;
  }

  /** An owner's first request has the worker end its shells when it ends. */
  #keyOf({ shellOwner: owner, id: callerId }: Caller): number {
    const known = this.#owners.get(owner);
    if (known) return known.key;
    const key = this.#lastId;
    const disown = owner.onEnd(() => {
      this.#owners.delete(owner);
      this.#post({ endOwner: key });
    });
    this.#owners.set(owner, { key, callerId, disown });
    return key;
  }

  #post(message: ToShellWorker): void {
    // A process that could not be started has no channel. Its error event follows.
    this.#child.send?.(message, () => {});
  }

  #receive(message: FromShellWorker): void {
    if ('refusedHost' in message) {
      const known = [...this.#owners.values()].find(({ key }) => key === message.owner);
      this.#onRefusedHost(known?.callerId ?? '(ended)', message.refusedHost);
      return;
    }
    const pending = 'id' in message ? this.#pending.get(message.id) : undefined;
    if ('progress' in message) pending?.context.progress(++pending.reports, message.progress);
    else if ('part' in message) pending?.parts.add(message.field, message.part);
    else if ('idle' in message) this.#idleAt = message.idle;
    else {
      pending?.resolve(message.outcome);
      this.#pending.delete(message.id);
    }
    if (this.#idleAt === this.#lastId && this.#pending.size === 0) {
      this.#lost('idle');
      void this.stop();
    }
  }

  #lost(how: string): void {
    this.isServing = false;
    for (const { disown } of this.#owners.values()) disown();
    this.#owners.clear();
    const refusal = `The shell worker ended (${how}), and its sessions with it. The command may have run in part. The next one starts a new shell.`;
    for (const { resolve } of this.#pending.values()) resolve({ refusal });
    this.#pending.clear();
  }
}

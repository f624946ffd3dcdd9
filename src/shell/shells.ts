import { basename, join } from 'node:path';
import { UserError } from '../base/user-error.ts';
import type { Caller, Owner } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { SandboxSettings } from '../sandbox/bubblewrap.ts';
import { findProgram, shellEnvironment } from '../sandbox/environment.ts';
import { isWithinAny, type PathPolicy, writablePaths } from '../sandbox/path-policy.ts';
import { PrivateFolders } from '../sandbox/private-folders.ts';
import { chooseSandbox } from './choose-sandbox.ts';
import type { Outcome, ShellAction, ShellSetup } from './messages.ts';
import { WorkerProcess } from './worker-process.ts';

export interface ShellSettings extends SandboxSettings {
  shellProgram: string;
  sandbox: 'auto' | 'require' | 'off';
  shellEnv: string[];
  shellBlock: string[];
  shellUnblock: string[];
  shellSessions: number;
  shellIdleS: number;
  shellOutputKb: number;
}

export interface ShellHooks {
  withheldVariables(): string[];
  /** The files that hold servers' keys. */
  secrets(): string[];
  onRefusedHost(caller: string, host: string): void;
}

function locateShell(name: string): string {
  if (!/bash|xonsh/.test(basename(name)))
    throw new UserError(`--shell-program must be a bash or a xonsh, not ${name}.`);
  const program = findProgram(name);
  if (program) return program;
  throw new UserError(
    `The shell ${name} was not found. Install it (Debian and Ubuntu: apt install ${basename(name)}).`,
  );
}

/** The server's side of the shells. The shell worker starts on first use, and stops with the last session. */
export class Shells {
  /** Set when the sandbox is a lesser one. */
  readonly warning: string | undefined;
  readonly isSandboxed: boolean;
  readonly #setup: ShellSetup;
  readonly #hooks: ShellHooks;
  /** Unset where the shell has the host's own /tmp. */
  readonly #privateFolders: PrivateFolders | undefined;
  /** The latest worker. Once it takes no more requests, it may still have to exit. */
  #worker: WorkerProcess | undefined;

  constructor(settings: ShellSettings, policy: PathPolicy, hooks: ShellHooks) {
    this.#hooks = hooks;
    const own = settings.shellEnv.find((name) => name.startsWith('PINION_'));
    if (own)
      throw new UserError(`--shell-env names ${own}, but Pinion's own variables are never passed on. Remove it.`);
    const program = locateShell(settings.shellProgram);
    const { kind, warning } = chooseSandbox(policy, settings);
    this.isSandboxed = kind !== 'none';
    this.#setup = {
      program,
      sandbox: this.isSandboxed ? { policy, settings, canShare: kind === 'shared' } : undefined,
      environment: { variables: shellEnvironment(settings.shellEnv), asked: settings.shellEnv },
      start: policy.start,
      home: policy.home,
      block: settings.shellBlock,
      unblock: settings.shellUnblock,
      sessions: settings.shellSessions,
      idleMs: settings.shellIdleS * 1000,
      outputLength: settings.shellOutputKb * 1024,
    };
    this.warning = warning;
    const hasOwnTmp = this.isSandboxed && !isWithinAny('/tmp', writablePaths(policy));
    this.#privateFolders = hasOwnTmp ? new PrivateFolders() : undefined;
  }

  /** The host's folder that the caller's shells see as /tmp, if they have one. */
  tmpOf({ owner }: Caller): string | undefined {
    return this.#privateFolders && join(this.#privateFolders.of(owner), 'tmp');
  }

  /** The directory of the caller's default shell. */
  folderOf({ shellOwner }: Caller): string {
    return this.#worker?.folderOf(shellOwner) ?? this.#setup.start;
  }

  /** True from an owner's first use of the shell until it ends, or the last of all the shells does. */
  mayHaveShell(owner: Owner): boolean {
    return this.#worker?.serves(owner) ?? false;
  }

  async act(session: string, action: ShellAction, context: CallContext): Promise<Outcome> {
    const { owner } = context.caller;
    if (context.isCancelled) throw new Error('The call was cancelled before it began.');
    const access = {
      folder: this.#privateFolders?.of(owner),
      withheld: this.#hooks.withheldVariables(),
      keyFiles: this.#hooks.secrets(),
    };
    if (!this.#worker?.isServing) this.#worker = new WorkerProcess(this.#setup, this.#hooks.onRefusedHost);
    return this.#worker.act(session, action, access, context);
  }

  async close(): Promise<void> {
    await this.#worker?.stop();
  }
}

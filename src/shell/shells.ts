import { basename } from 'node:path';
import { UserError } from '../base/user-error.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import { type SandboxSettings, sandboxCommand, sandboxProblem } from '../sandbox/bubblewrap.ts';
import { findProgram } from '../sandbox/environment.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';
import type { Action, Outcome, ShellSetup } from './messages.ts';
import { WorkerProcess } from './worker-process.ts';

export interface ShellSettings extends SandboxSettings {
  shellProgram: string;
  sandbox: 'auto' | 'require' | 'off';
  shellBlock: string[];
  shellUnblock: string[];
  shellSessions: number;
  shellIdleS: number;
  shellOutputKb: number;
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

/** The server's side of the shells. Their worker starts on first use, and stops with the last session. */
export class Shells {
  /** Set when --sandbox auto found no sandbox. */
  readonly warning: string | undefined;
  readonly #settings: ShellSettings;
  readonly #policy: PathPolicy;
  readonly #program: string;
  readonly #folders: Map<string, string> = new Map();
  #worker: WorkerProcess | undefined;

  constructor(settings: ShellSettings, policy: PathPolicy) {
    this.#settings = settings;
    this.#policy = policy;
    this.#program = locateShell(settings.shellProgram);
    const problem = settings.sandbox === 'off' ? undefined : sandboxProblem(sandboxCommand(policy, settings));
    if (problem && settings.sandbox === 'require') throw new UserError(`--sandbox require cannot be met: ${problem}.`);
    this.warning =
      problem && `WARNING: the shell runs WITHOUT A SANDBOX, with all the access of this user: ${problem}.`;
  }

  /** The directory of the caller's default shell. */
  folderOf({ id }: Caller): string {
    return this.#folders.get(id) ?? this.#policy.start;
  }

  async act(session: string, action: Action, context: CallContext): Promise<Outcome> {
    this.#worker ??= new WorkerProcess(this.#setup(), () => {
      this.#worker = undefined;
      this.#folders.clear();
    });
    const outcome = await this.#worker.act(session, action, context);
    if (session === 'default' && 'result' in outcome) this.#folders.set(context.caller.id, outcome.result.cwd);
    if (session === 'default' && 'closed' in outcome) this.#folders.delete(context.caller.id);
    return outcome;
  }

  async stop(): Promise<void> {
    await this.#worker?.stop();
  }

  #setup(): ShellSetup {
    const settings = this.#settings;
    return {
      program: this.#program,
      sandbox: settings.sandbox === 'off' || this.warning ? undefined : { policy: this.#policy, settings },
      start: this.#policy.start,
      home: this.#policy.home,
      block: settings.shellBlock,
      unblock: settings.shellUnblock,
      sessions: settings.shellSessions,
      idleMs: settings.shellIdleS * 1000,
      outputLength: settings.shellOutputKb * 1024,
    };
  }
}

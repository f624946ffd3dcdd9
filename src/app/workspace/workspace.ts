import { log } from '../../base/log.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import type { Settings } from '../../config/options.ts';
import type { Caller, Owner } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import { Files } from '../../files/files.ts';
import { PathGuard } from '../../files/path-guard.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import { SecretFiles } from '../../gateway/settings/secret-files.ts';
import type { RunShells } from '../../runs/shells.ts';
import { hidingWarnings } from '../../sandbox/hiding.ts';
import { writablePaths } from '../../sandbox/path-policy.ts';
import { withoutGranted } from '../../sandbox/secret-places.ts';
import { worktreePaths } from '../../sandbox/worktree.ts';
import type { Outcome, ShellAction } from '../../shell/messages.ts';
import { Shells } from '../../shell/shells.ts';
import type { Records } from '../oversight/records.ts';
import { pathPolicyOf } from './paths.ts';
import { RecordKeeper } from './shell-history.ts';
import { ShellMarker } from './shell-marks.ts';

/** The shell and the file tools, which share one path policy. This file is loaded only under --shell. */
export class Workspace {
  /** The real paths under which a caller can change files. */
  readonly writable: string[];
  readonly marker: ShellMarker;
  readonly #files: Files;
  readonly #shells: Shells;
  readonly #record: RecordKeeper;

  constructor(settings: Settings, gateway: Gateway, records: () => Records) {
    const policy = pathPolicyOf(settings);
    policy.worktree = worktreePaths(policy.root, policy.granted);
    const secretFiles = new SecretFiles(settings.dataDir);
    const secrets = (): string[] => {
      gateway.refresh();
      return withoutGranted(secretFiles.paths, policy.granted);
    };
    this.#shells = new Shells(settings, policy, {
      withheldVariables: (): string[] => {
        gateway.refresh();
        return [...gateway.referenced];
      },
      secrets,
      onRefusedHost: (caller: string, host: string): void =>
        records().recordRefusedHost(caller, host, '--shell-allow-host'),
    });
    this.#files = new Files(
      new PathGuard(policy),
      (caller) => this.#shells.folderOf(caller),
      (caller) => this.#shells.tmpOf(caller),
      secrets,
    );
    const granted = writablePaths(policy);
    this.writable = this.#shells.isSandboxed ? granted : ['/'];
    const mayHaveShell = (owner: Owner): boolean => this.#shells.mayHaveShell(owner);
    this.#record = new RecordKeeper(settings.dataDir, this.writable, mayHaveShell);
    this.marker = new ShellMarker(mayHaveShell, settings.shellIdleS * 1000, policy.start);
    if (this.#shells.warning) log('warning', this.#shells.warning);
    if (this.#shells.isSandboxed) for (const warning of hidingWarnings(policy, granted)) log('warning', warning);
    if (settings.shellAllowHost.length > 0 && (settings.shellNetwork || !this.#shells.isSandboxed)) {
      log('warning', '--shell-allow-host limits nothing with --shell-network, or --sandbox off.');
    }
  }

  /** `known` is given for a call in a run. */
  filesFor(caller: Caller, known: RunShells | undefined): MaybePromise<Files> {
    known?.checkFolder(this.marker.marksOf(caller.shellOwner));
    return andThen(this.#admit(caller), () => this.#files);
  }

  async useShell(session: string, action: ShellAction, context: CallContext, known?: RunShells): Promise<Outcome> {
    const { caller } = context;
    const marks = this.marker.marksOf(caller.shellOwner);
    if (action.kind !== 'close') known?.check(session, marks);
    const outcome = await andThen(this.#admit(caller), () => {
      if (!caller.rights.has('admin')) this.#record.keepFor(caller.shellOwner);
      return this.#shells.act(session, action, context);
    });
    const mark = this.marker.note(caller.shellOwner, session, outcome);
    known?.note(session, mark);
    return outcome;
  }

  async close(): Promise<void> {
    await this.#shells.close();
    await this.#record.close();
  }

  /** Notes on disk that a caller without the admin right has been let in, before it can write anything. */
  #admit(caller: Caller): MaybePromise<void> {
    if (!caller.rights.has('admin')) return this.#record.ensure();
  }
}

import { log } from '../../base/log.ts';
import type { Settings } from '../../config/options.ts';
import type { Owner } from '../../core/caller.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { StoredApprovals } from '../../policy/approvals.ts';
import type { Policy } from '../../policy/policy.ts';
import type { AuditLog, ShowArguments } from '../../telemetry/audit.ts';
import type { Secrets } from './audit-arguments.ts';

/** The policy and the audit log that are in force. A reload replaces them. */
export class Oversight {
  /** The first rule makes the policy. From then on it stays, with its approvals, and only its rules change. */
  policy: Policy | undefined;
  /** Changed only by `useAudit`. */
  audit: AuditLog | undefined;
  /** False while the settings ask for lazy code that must be there before the first call. */
  isLoaded: boolean;
  readonly #settings: Settings;
  readonly #pipeline: Pipeline;
  readonly #lifetime: Owner;
  readonly #secrets: Secrets;
  readonly #stored: () => StoredApprovals | undefined;
  #showArguments: ShowArguments | undefined;
  #loading: Promise<void> | undefined;
  #isObserving = false;
  #mayAsk = true;

  constructor(
    settings: Settings,
    pipeline: Pipeline,
    lifetime: Owner,
    secrets: Secrets,
    stored: () => StoredApprovals | undefined,
  ) {
    this.#stored = stored;
    this.isLoaded = settings.rules.policy.length === 0 && !settings.auditArguments;
    this.#settings = settings;
    this.#pipeline = pipeline;
    this.#lifetime = lifetime;
    this.#secrets = secrets;
  }

  load(): Promise<void> {
    this.#loading ??= this.prepare(this.#settings).then((apply) => {
      apply();
      this.isLoaded = true;
    });
    return this.#loading;
  }

  /** Closes the log that was in use. Calls are observed only from the first log on. */
  useAudit(audit: AuditLog | undefined): void {
    this.audit?.close();
    this.audit = audit;
    if (audit === undefined || this.#isObserving) return;
    this.#isObserving = true;
    this.#pipeline.observe({
      ended: (call, outcome, milliseconds) => this.audit?.record(call, outcome, milliseconds, this.#showArguments),
    });
  }

  /** Throws if a rule is bad. Otherwise returns the function that puts the rules and --audit-arguments in force. */
  async prepare({ rules, auditLog, auditArguments }: Settings): Promise<() => void> {
    const needsPolicy = rules.policy.length > 0 || this.policy !== undefined;
    const withRules = needsPolicy
      ? (await import('./policy.ts')).preparePolicy(
          rules.policy,
          this.#settings,
          this.#pipeline,
          this.#lifetime,
          this.#stored,
        )
      : undefined;
    const showArguments = auditArguments
      ? (await import('./audit-arguments.ts')).argumentsForAudit(this.#secrets)
      : undefined;
    return (): void => {
      if (withRules) this.policy = withRules(this.policy);
      this.#showArguments = showArguments;
      if (auditArguments && !auditLog) log('warning', '--audit-arguments does nothing without --audit-log.');
      if (!this.#mayAsk) this.stopAsking();
    };
  }

  /** Ends every wait for a person outside a run, and lets no later rule begin one. */
  stopAsking(): void {
    this.#mayAsk = false;
    this.policy?.approvals?.close();
  }
}

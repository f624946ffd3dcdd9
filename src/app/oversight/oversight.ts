import { log } from '../../base/log.ts';
import type { Settings } from '../../config/options.ts';
import type { Owner } from '../../core/caller.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { StoredApprovals } from '../../policy/approvals.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Store } from '../../store/store.ts';
import type { AuditLog } from '../../telemetry/audit.ts';
import { wantsOtel } from '../../telemetry/otel/switch.ts';
import { Records } from './records.ts';
import type { Secrets } from './secrets.ts';

/** What watches over calls: the policy, the records and the tracer. A reload replaces the rules and the audit log. */
export class Oversight {
  /** The first rule makes the policy. From then on it stays, with its approvals, and only its rules change. */
  policy: Policy | undefined;
  readonly records: Records;
  /** False while the settings ask for lazy code that must be there before the first call. */
  isLoaded: boolean;
  readonly #settings: Settings;
  readonly #pipeline: Pipeline;
  readonly #lifetime: Owner;
  readonly #secrets: Secrets;
  readonly #stored: () => StoredApprovals | undefined;
  readonly #store: Store;
  #loading: Promise<void> | undefined;
  #mayAsk = true;

  constructor(
    settings: Settings,
    pipeline: Pipeline,
    lifetime: Owner,
    { store, ...sources }: Omit<Secrets, 'settings'> & { store: Store },
    stored: () => StoredApprovals | undefined,
  ) {
    const secrets = { ...sources, settings };
    this.#stored = stored;
    this.#store = store;
    this.isLoaded =
      settings.rules.policy.length === 0 && !settings.auditLog && !settings.auditArguments && !wantsOtel(process.env);
    this.records = new Records(pipeline, store, secrets);
    this.#settings = settings;
    this.#pipeline = pipeline;
    this.#lifetime = lifetime;
    this.#secrets = secrets;
  }

  load(): Promise<void> {
    this.#loading ??= Promise.all([this.prepare(this.#settings), this.#startTracing()]).then(([apply]) => {
      apply();
      this.isLoaded = true;
    });
    return this.#loading;
  }

  get audit(): AuditLog | undefined {
    return this.records.audit;
  }

  useAudit(audit: AuditLog | undefined): void {
    this.records.useAudit(audit);
  }

  /** Throws if a rule is bad. Otherwise returns the function that puts the rules and --audit-arguments in force. */
  async prepare(settings: Settings): Promise<() => void> {
    const { rules, auditLog, auditArguments } = settings;
    const needsPolicy = rules.policy.length > 0 || this.policy !== undefined;
    const withRules = needsPolicy
      ? (await import('./policy.ts')).preparePolicy(
          rules.policy,
          this.#settings,
          this.#pipeline,
          this.#lifetime,
          this.#stored,
          this.#store,
        )
      : undefined;
    const applyToRecords = await this.records.prepare(settings);
    return (): void => {
      if (withRules) this.policy = withRules(this.policy);
      applyToRecords();
      if (auditArguments && !auditLog) log('warning', '--audit-arguments does nothing without --audit-log.');
      if (!this.#mayAsk) this.stopAsking();
    };
  }

  /** Ends every wait for a person outside a run, and lets no later rule begin one. */
  stopAsking(): void {
    this.#mayAsk = false;
    this.policy?.approvals?.close();
  }

  async #startTracing(): Promise<void> {
    if (!wantsOtel(process.env)) return;
    const [{ OtelTracer }, { knownSecrets }] = await Promise.all([
      import('../../telemetry/otel/tracer.ts'),
      import('./secrets.ts'),
    ]);
    this.#pipeline.tracer = new OtelTracer(process.env, this.#pipeline.registry, knownSecrets(this.#secrets));
  }
}

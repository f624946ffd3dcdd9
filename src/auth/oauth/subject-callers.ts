import { sharedNow } from '../../base/clock.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Account } from '../../core/budget.ts';
import type { Caller } from '../../core/caller.ts';
import { type Guarded, ToolPatterns } from '../../core/tool-patterns.ts';
import { AccessRefused } from '../access-refused.ts';
import type { AccessTokens, CallerCredentials } from '../credentials.ts';
import { asBearer } from '../tokens.ts';
import { type ClaimRule, ruleFor, rulesWithinScope } from './claim-rules.ts';
import { namesOfIssuer, withoutSlash } from './issuers.ts';
import { type Claims, KEYS_MAX_AGE_MS, Provider, type ProviderSettings } from './provider.ts';
import { VerifiedTokens } from './verified-tokens.ts';

const JWT = /^eyJ[\w-]*\.[\w-]+\.[\w-]*$/;
const MAX_SUBJECTS = 20_000;
/** A timer cannot be set much further ahead. */
const MAX_TIMER_MS = 2 ** 30;

/** A subject with one set of rights and tools. */
interface Admission {
  caller: Caller;
  /** Of the token that expires last. */
  claims: Claims;
  timer?: NodeJS.Timeout;
}

/** No token's name has a colon. `#` and `*` mean something in policy rules, so they are among what is escaped. */
function callerIdOf(subject: string): string {
  const escaped = (unit: string): string => {
    const hex = unit.charCodeAt(0).toString(16).toUpperCase();
    return hex.length > 2 ? `%u${hex.padStart(4, '0')}` : `%${hex.padStart(2, '0')}`;
  };
  return `jwt:${subject.replace(/[^\w.@|:+-]/g, escaped)}`;
}

const accessKey = (rule: ClaimRule | undefined): string => JSON.stringify([rule?.rights, rule?.tools]);

function permits({ rights, tools }: ClaimRule, target: Guarded): boolean {
  return rights.includes(target.right) && (tools === undefined || new ToolPatterns(tools).permits(target));
}

/** Takes a provider's JWTs. A subject is one caller until its last token expires, so a refresh keeps its sessions. */
export class SubjectCallers implements AccessTokens {
  readonly verified: VerifiedTokens = new VerifiedTokens();
  readonly areStored: boolean = false;
  readonly #credentials: CallerCredentials;
  readonly #provider: Provider;
  readonly #issuers: readonly string[];
  /** By subject, and then by `accessKey`: a token with fewer rights must not reach the sessions of one with more. */
  readonly #subjects: Map<string, Map<string, Admission>> = new Map();
  /** The callers of runs, which outlast every token of their subjects. By id and `accessKey`. */
  readonly #forRuns: Map<string, Caller> = new Map();
  readonly #claims: WeakMap<Account, () => Claims> = new WeakMap();
  #rules: readonly ClaimRule[] = [];
  #isClosed = false;

  constructor(credentials: CallerCredentials, provider: ProviderSettings) {
    this.#credentials = credentials;
    this.#provider = new Provider(provider);
    this.#issuers = namesOfIssuer(provider.issuer);
  }

  /** Ends the callers to whom the new rules give something else. */
  configure(rules: readonly ClaimRule[]): void {
    if (this.#isClosed || JSON.stringify(rules) !== JSON.stringify(this.#rules)) {
      for (const { owner } of this.#forRuns.values()) owner.end();
      this.#forRuns.clear();
    }
    this.#rules = rules;
    this.verified.clear();
    for (const admissions of this.#subjects.values()) {
      for (const [key, { caller, claims }] of admissions) {
        if (accessKey(ruleFor(claims, rules)) !== key) caller.owner.end();
      }
    }
  }

  recognises(token: string): boolean {
    return JWT.test(token);
  }

  async verify(token: string): Promise<Caller> {
    const claims = await this.#provider.verify(token);
    if (this.#isClosed) throw new AccessRefused(503, 'The server is stopping. Try again.');
    const rule = ruleFor(claims, this.#rules);
    if (!rule?.rights.length) {
      const couldGain = rulesWithinScope(claims, this.#rules).some(({ rights }) => rights.length > 0);
      const problem = "The token is valid, but the server's oauth-claims give its claims no rights.";
      throw new AccessRefused(403, problem, couldGain ? 'insufficient_scope' : undefined);
    }
    const admission = this.#subjects.get(claims.sub)?.get(accessKey(rule)) ?? this.#admit(claims, rule);
    if (claims.exp > admission.claims.exp) admission.claims = claims;
    // A token is checked again now and then, so that a key which the provider has withdrawn stops working.
    this.verified.add(asBearer(token), admission.caller, Math.min(claims.exp * 1000, sharedNow() + KEYS_MAX_AGE_MS));
    return admission.caller;
  }

  claimsOf({ account }: Caller): JsonObject | undefined {
    return this.#claims.get(account)?.();
  }

  async callerWithId(id: string, given: JsonObject | undefined): Promise<Caller | undefined> {
    const claims = given as Claims | undefined;
    const isOurs = claims !== undefined && this.#issuers.includes(withoutSlash(claims.iss ?? ''));
    const rule = isOurs ? ruleFor(claims, this.#rules) : undefined;
    if (!claims || !rule?.rights.length) return undefined;
    const key = `${id} ${accessKey(rule)}`;
    const caller =
      this.#forRuns.get(key) ?? this.#credentials.newCaller('oauth', id, rule.rights, { patterns: rule.tools });
    this.#forRuns.set(key, caller);
    this.#claims.set(caller.account, () => claims);
    return caller;
  }

  close(): void {
    this.#isClosed = true;
    this.configure([]);
  }

  #admit(claims: Claims, rule: ClaimRule): Admission {
    const { sub } = claims;
    const admissions = this.#subjects.get(sub) ?? new Map<string, Admission>();
    const [sibling] = admissions.values();
    if (sibling === undefined && this.#subjects.size >= MAX_SUBJECTS) {
      throw new AccessRefused(503, `${MAX_SUBJECTS} users are signed in, which is the limit. Try again later.`);
    }
    const caller = this.#credentials.newCaller('oauth', callerIdOf(sub), rule.rights, {
      patterns: rule.tools,
      sharesWith: sibling?.caller,
      scopeCouldGive: (target: Guarded): boolean =>
        rulesWithinScope(admission.claims, this.#rules).some((other) => permits(other, target)),
    });
    const admission: Admission = { caller, claims };
    this.#claims.set(caller.account, () => admission.claims);
    this.#subjects.set(sub, admissions.set(accessKey(rule), admission));
    caller.owner.onEnd(() => {
      clearTimeout(admission.timer);
      admissions.delete(accessKey(rule));
      if (admissions.size === 0) this.#subjects.delete(sub);
    });
    this.#endOnExpiry(admission);
    return admission;
  }

  #endOnExpiry(admission: Admission): void {
    const leftMs = (): number => admission.claims.exp * 1000 - sharedNow();
    const check = (): void => (leftMs() > 0 ? this.#endOnExpiry(admission) : admission.caller.owner.end());
    admission.timer = setTimeout(check, Math.max(0, Math.min(leftMs(), MAX_TIMER_MS))).unref();
  }
}

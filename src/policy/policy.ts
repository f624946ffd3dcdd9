// The pipeline's step that applies the rules.

import type { JsonObject } from '../base/json.ts';
import { because } from '../base/reasons.ts';
import { andThen, type MaybePromise } from '../base/waiting.ts';
import type { Call, Target } from '../core/call.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import type { CallStep, Gate } from '../core/gate.ts';
import type { LocatedPath } from '../core/located-path.ts';
import type { Registry } from '../core/registry.ts';
import type { Approvals, Definition } from './approvals.ts';
import { frozenCopy } from './question.ts';
import { type CompiledRule, firstMet, type RuleSet } from './rule-set.ts';
import type { Rule } from './rules.ts';

const BY_RULE = 'policy';

export interface Verdict {
  /** A call that no rule fits is allowed. */
  rule: Rule | undefined;
  path?: LocatedPath;
}

/** What a call would run, and where. A tool that is only read or listed again is a new object with the same of this. */
function definitionOf(tools: (Target | undefined)[]): Definition {
  const destinations = tools.flatMap((tool) => (tool?.origin?.kind === 'member' && tool.origin.destination?.()) || []);
  return {
    tool: tools.map((tool) => tool && JSON.stringify([tool.name, tool.origin])).join(),
    server: destinations.join() || undefined,
  };
}

export class Policy implements Gate {
  rules: RuleSet;
  /** Set whenever a rule asks. */
  approvals: Approvals | undefined;
  /** How many calls the rules have denied. */
  denials = 0;
  readonly #registry: Registry;

  constructor(rules: RuleSet, registry: Registry) {
    this.rules = rules;
    this.#registry = registry;
  }

  verdict(
    target: Target,
    args: JsonObject,
    context: CallContext,
    candidates: CompiledRule[] = this.rules.candidates(context.caller, target),
  ): MaybePromise<Verdict> {
    const decide = (path?: LocatedPath): Verdict => ({ rule: firstMet(candidates, target, args, path), path });
    return target.locate ? andThen(target.locate(args, context), decide) : decide();
  }

  stepFor(caller: Caller, target: Target): CallStep | undefined {
    const candidates = this.rules.candidates(caller, target);
    if (target.locate || target.current) {
      return (call: Call): MaybePromise<void> =>
        andThen(this.#verdictOn(call, candidates), ({ rule, path }) => this.#apply(call, rule, path));
    }
    if (candidates.length === 0) return undefined;
    return (call: Call): MaybePromise<void> => this.#apply(call, firstMet(candidates, target, call.args as JsonObject));
  }

  refuseByName(call: Call, namesByCandidate: readonly (readonly string[])[]): void {
    const rules = namesByCandidate.map((names) => this.rules.denialByName(call.caller, names));
    if (rules[0] && rules.every(Boolean)) throw this.#denial(call, rules[0]);
  }

  #apply(call: Call, rule: Rule | undefined, path?: LocatedPath): MaybePromise<void> {
    // Nobody could keep up with a question for each key that is typed.
    if (rule?.action === 'ask' && call.method !== 'completion/complete') return this.#ask(call, rule, path);
    if (rule && rule.action !== 'allow') throw this.#denial(call, rule);
    if (rule) call.decision = { outcome: 'allowed', rule: rule.source, by: BY_RULE };
    if (path) this.#pin(call, path, undefined);
  }

  /** A tool's file may have been edited, and a stopped server upgraded. No server is started for a denied call. */
  #verdictOn(call: Call, candidates?: CompiledRule[]): MaybePromise<Verdict> {
    const target = call.target as Target;
    const verdict = this.verdict(target, call.args as JsonObject, call, candidates);
    if (target.current === undefined) return verdict;
    return andThen(verdict, (first) => {
      const matters = target.origin?.kind === 'script' || this.rules.readsDefinition(target);
      if (first.rule?.action === 'deny' || !matters) return first;
      return andThen(target.current?.(call), (current) => {
        call.target = current;
        return current === target ? first : this.verdict(current as Target, call.args as JsonObject, call);
      });
    });
  }

  #denial(call: Call, { source, number }: Rule): CallRejected {
    this.denials++;
    call.decision = { ...call.decision, outcome: 'denied', rule: source, by: BY_RULE };
    const advice = 'Only whoever runs the server can change that.';
    return new CallRejected('denied', `This call of ${call.name} is denied by rule ${number} of the policy. ${advice}`);
  }

  /** Much can change in ten minutes, so an approved call is looked at again. */
  async #ask(call: Call, rule: Rule, asked: LocatedPath | undefined): Promise<void> {
    call.args = frozenCopy(call.args as JsonObject);
    const definition = (): Definition => definitionOf([call.target, this.#registry.find(call.name)]);
    const before = definition();
    const hasChanged = await (this.approvals as Approvals).hold(call, rule, asked?.real, before);
    const { rule: ruleNow, path } = await this.#verdictOn(call);
    const changed = (what: string): CallRejected =>
      because(
        'not_approved',
        new CallRejected(
          'denied',
          `This call was approved, but ${what} while it waited, so it did not run. Call again.`,
        ),
      );
    if (ruleNow?.action === 'deny') throw this.#denial(call, ruleNow);
    if (path?.real !== asked?.real) throw changed('its path came to lead elsewhere');
    const now = definition();
    if (now.tool !== before.tool) throw changed('its tool was changed or removed');
    if (now.server !== before.server) throw changed("its server's settings changed");
    if (hasChanged) throw changed("its path or its tool changed, or its server's settings did,");
    if (path) this.#pin(call, path, ruleNow);
  }

  #pin(call: Call, path: LocatedPath, approved: Rule | undefined): void {
    const args = call.args as JsonObject;
    const tools = path.walksAs.flatMap((name) => this.#registry.find(name) ?? []);
    const pathRules = tools.map((tool) => this.rules.pathRules(call.caller, tool, args, approved));
    call.args = path.pin(args, pathRules);
  }
}

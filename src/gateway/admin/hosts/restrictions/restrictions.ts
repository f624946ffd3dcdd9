// What a host's settings withhold from one server, in the terms that Pinion has.
import { fitsWildcard } from '../../../../base/glob.ts';
import type { ServerConfig } from '../../../settings/format.ts';
import { fieldOf } from '../fields.ts';
import type { Layer } from './layers.ts';

export type Effect = 'allow' | 'deny' | 'ask';

/** Hosts put this form of a server's name before its tools' names. */
export const inToolNames = (name: string): string => name.replace(/[^\w-]/g, '_');

/** The patterns that a tool's own name must fit, for `prefix` and that name together to fit `rule`. */
export function patternsAfter(prefix: string, rule: string): string[] {
  const withEmptyStars = (rest: string): string[] =>
    rest[0] === '*' ? [rest, ...withEmptyStars(rest.slice(1))] : [rest];
  let rests = [rule];
  for (const character of prefix.split('')) {
    const afterCharacter = (rest: string): string[] => {
      if (rest[0] === '*') return [rest];
      return rest[0] === character ? [rest.slice(1)] : [];
    };
    rests = [...new Set(rests.flatMap(withEmptyStars).flatMap(afterCharacter))];
  }
  return rests.includes('*') ? ['*'] : rests.filter(Boolean);
}

const checking = (by: string): string => `${by}, which checks its calls. Write that check as a rule of Pinion's policy`;

/** Takes a host's rules in order, the later winning. Where Pinion's lists cannot say the same, they say less. */
export class Restrictions {
  readonly #switchedOffBy: string[] = [];
  /** Set once all tools are denied: the rule that did so, and the exceptions that came after. */
  #only: { by: string; tools: string[] } | undefined;
  /** By pattern, the rule that names it. */
  readonly #denied: Map<string, string> = new Map();
  readonly #asked: Map<string, string> = new Map();

  switchOff(by: string): void {
    this.#switchedOffBy.push(by);
  }

  /** For a setting that has a person or a condition decide each call. */
  check(by: string): void {
    this.switchOff(checking(by));
  }

  /** For a setting that may be about this server, and whose meaning Pinion cannot tell. */
  doubt(by: string): void {
    this.switchOff(`${by}, which may restrict it in a way that Pinion cannot follow`);
  }

  /** A hook for all tools goes on running in the host, but one that names this server would no longer match. */
  doubtHooks(layer: Layer, key: string, server: string): void {
    const naming = new RegExp(`(mcp_(.*[_(|])?|^)${inToolNames(server)}[_)|.]`);
    if (layer.list(key).some((hook) => naming.test(String(fieldOf(hook, 'matcher'))))) this.doubt(layer.name(key));
  }

  /** Narrows what is offered, and never lifts an earlier rule. */
  keepOnly(patterns: string[], by: string): void {
    if (patterns.includes('*')) return;
    const tools = this.#only?.tools.filter((tool) => patterns.some((pattern) => fitsWildcard(tool, pattern)));
    this.#only = { by, tools: tools ?? [...new Set(patterns)] };
  }

  /** For another layer's entry for the same server. In its list of allowed tools, `*` is no wildcard. */
  addLists(layer: Layer, read: (key: string) => unknown, allowKey: string, denyKey: string): void {
    const [allowed, denied] = [read(allowKey), read(denyKey)];
    const isExact = (tool: string): boolean => !tool.includes('*');
    if (Array.isArray(allowed)) this.keepOnly(allowed.map(String).filter(isExact), layer.name(allowKey));
    if (Array.isArray(denied)) this.add('deny', denied.map(String), layer.name(denyKey));
  }

  /** `by` names the setting. */
  add(effect: Effect, patterns: string[], by: string): void {
    for (const pattern of patterns) {
      for (const earlier of [this.#denied, this.#asked]) {
        for (const covered of earlier.keys()) if (fitsWildcard(covered, pattern)) earlier.delete(covered);
      }
      if (effect === 'ask') this.#asked.set(pattern, by);
      if (pattern === '*') this.#only = effect === 'deny' ? { by, tools: [] } : undefined;
      else if (effect === 'deny') this.#denied.set(pattern, by);
      else this.#only?.tools.push(pattern);
    }
  }

  /** The causes, worded to follow "is disabled by". */
  get disabledBy(): string[] {
    const asking = [...this.#asked.values()].map(checking);
    return [
      ...new Set([...this.#switchedOffBy, ...(this.#only?.tools.length === 0 ? [this.#only.by] : []), ...asking]),
    ];
  }

  /** The report's notes, worded to follow the server's name. */
  get notes(): string[] {
    const notes = [...this.#denied].map(([pattern, by]) => `does not offer ${pattern}, because of ${by}.`);
    if (this.#only?.tools.length)
      notes.push(`offers only ${this.#only.tools.join(', ')}, because of ${this.#only.by}.`);
    return notes;
  }

  appliedTo(config: ServerConfig): ServerConfig {
    const only = this.#only?.tools ?? [];
    const isKept = (name: string): boolean => only.some((pattern) => fitsWildcard(name, pattern));
    const allow = only.length === 0 ? config.allow : (config.allow?.filter(isKept) ?? only);
    const hasNoneLeft = only.length > 0 && allow?.length === 0;
    const deny = [...new Set([...(config.deny ?? []), ...this.#denied.keys(), ...(hasNoneLeft ? ['*'] : [])])];
    const disabled = this.disabledBy.length > 0 || config.disabled;
    return { ...config, allow, deny: deny.length > 0 ? deny : undefined, disabled };
  }
}

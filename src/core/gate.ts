// What the pipeline and the tools know of a policy. The policy itself is loaded only if there are rules.
import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Call } from './call.ts';
import type { Caller } from './caller.ts';

export interface Gate {
  /** The pipeline's last step. */
  admit(call: Call): MaybePromise<void>;
  /** Throws if the call would be denied whatever tool its name turns out to mean. It spares starting a server. */
  refuseByName(call: Call, namesByServer: readonly (readonly string[])[]): void;
  /** The same as a question, about one server's tool. */
  deniesByName(caller: Caller, names: readonly string[]): boolean;
  /** The same, for the resources and prompts of a server with these prefixes. */
  deniesServer(caller: Caller, prefixes: readonly string[]): boolean;
}

/** What a rule, or the person whom it asked, made of a call. */
export interface Decision {
  outcome: 'allowed' | 'denied' | 'approved' | 'expired' | 'cancelled';
  /** Where the rule is written. */
  rule: string;
  by: string;
  /** The id of the approval, if the rule asked. */
  approval?: string;
}

/** A rule about paths, in a form that can be sent to a thread. */
export interface PathRule {
  globs: string[];
  isAllowed: boolean;
}

/** Where the `path` argument of a file tool leads. Both paths are absolute, and as the caller's shell sees them. */
export interface LocatedPath {
  /** With its links followed. It is the same as `written` for a path that the tool will refuse. */
  real: string;
  written: string;
  /** The tools whose work this call does for each file under the path. */
  walksAs: readonly string[];
  /** Gives arguments with which the tool goes to this place or fails. In each list, the first rule that fits wins. */
  pin(args: JsonObject, pathRules: PathRule[][]): JsonObject;
}

// What a person is shown of a call that waits for them.
import { parseExact, stringifyExact, stringifyExactCopies } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import type { Call } from '../core/call.ts';
import { CallRejected } from '../core/errors.ts';

/** Nobody could read deeper arguments, and printing them could overflow the stack. */
const MAX_DEPTH = 100;
/** What could drive a terminal, reorder the text around it, or not be seen. */
const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** A call that waits for a person, as that person sees it. All of its text may be a caller's. */
export interface ApprovalView {
  id: string;
  caller: string;
  /** The web page that called without a token. */
  origin?: string;
  tool: string;
  /** Print these with `stringifyExact`, which keeps the digits of long numbers. */
  arguments: JsonObject;
  /** Where a file tool's path leads. */
  path?: string;
  /** The text of the script that made the call. */
  script?: string;
  /** The saved tool whose script that is. */
  script_of?: string;
  /** Where the rule that asks is written, such as `config.json, line 12`. */
  rule: string;
  /** `asked_at` and `expires_at` are ISO 8601 times. */
  asked_at: string;
  expires_at: string;
}

/** Oldest first, and each only once: every process on a store lists the approvals of its runs. */
export function inOrder(views: readonly ApprovalView[]): ApprovalView[] {
  const distinct = [...new Map(views.map((view) => [view.id, view])).values()];
  return distinct.sort((one, other) => Date.parse(one.asked_at) - Date.parse(other.asked_at));
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => isDeeperThan(depth - 1, member));
}

/** A copy that the caller cannot change while the person looks at it. */
export function frozenCopy(args: JsonObject): JsonObject {
  if (isDeeperThan(MAX_DEPTH, args)) {
    const limit = `may be nested ${MAX_DEPTH} deep`;
    throw new CallRejected('invalid', `The arguments of a call that needs approval ${limit}. Send flatter ones.`);
  }
  return parseExact(stringifyExactCopies(args)) as JsonObject;
}

/** The script that made the call, be it by way of a tool such as `bin__exec_tool`. */
export function scriptBehind({ nesting, parent }: Call): Pick<ApprovalView, 'script' | 'script_of'> {
  let runner = parent;
  while (runner && runner.nesting === nesting) runner = runner.parent;
  const origin = runner?.target?.origin;
  if (origin?.kind === 'script') return { script: origin.script, script_of: runner?.name };
  const script = (runner?.args as JsonObject | undefined)?.script;
  return typeof script === 'string' ? { script } : {};
}

/** Writes as escapes the characters that would mislead. JSON stays JSON, with the same meaning. */
export function visible(text: string): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(UNSEEN, (character) => character.split('').map(escapeUnit).join(''));
}

/** Each line starts with text of Pinion's, so a caller's text cannot pass for another field or another call. */
export function describe(view: ApprovalView): string[] {
  const oneLine = (text: string): string => visible(text).replaceAll('\n', '\\n');
  const field = (label: string, text: string | undefined): string[] =>
    text === undefined ? [] : [`${label}:`.padEnd(11) + oneLine(text)];
  const script = view.script?.split(/\r?\n/).map((line) => `  | ${visible(line)}`) ?? [];
  return [
    ...field('Caller', view.caller),
    ...field('Page', view.origin),
    ...field('Tool', view.tool),
    ...field('Arguments', stringifyExact(view.arguments)),
    ...field('Path', view.path),
    ...field('Called by', view.script_of ?? (view.script === undefined ? undefined : 'this script')),
    ...script,
  ];
}

// Results that were too large to give, which a script can open by id. This file loads on first use.
import { randomUUID } from 'node:crypto';
import { parseExact, stringifyExact } from '../base/exact-json.ts';
import { UserError } from '../base/user-error.ts';
import { OverBudget } from './budget.ts';
import type { Caller } from './caller.ts';
import type { CallContext } from './context.ts';
import { isMedia, isPart, isRemark, type ToolResult, textOf } from './result.ts';
import { SessionTable, type TableSession } from './session-table.ts';
import { shapeOfResult } from './shape.ts';

const KEPT_MINUTES = 30;
const MAX_KEPT = 100;
/** Of the budget, so that old results never leave a credential without room for the script that would open one. */
const KEPT_SHARE = 1 / 4;
const PREVIEW_BYTES = 2048;
/** What a preview says besides the shape and the excerpt. */
const WORDING_BYTES = 512;
const ONLY_PART = 'only the part that the tool shows a model. For the whole, call the tool from a script.';

interface Kept extends TableSession {
  readonly party: string;
  /** A copy, which neither the tool nor a script can change. */
  readonly json: string;
  readonly isPart: boolean;
}

const bytesOf = (json: string): number => 2 * json.length;

/** The start and the end of a text, in about this many bytes. */
function excerptOf(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const start = Buffer.from(text.slice(0, bytes)).toString('utf8', 0, Math.floor((2 * bytes) / 3));
  const end = Buffer.from(text.slice(-bytes)).subarray(-Math.ceil(bytes / 3));
  return `${start.replace(/\ufffd$/, '')}\n[…]\n${end.toString().replace(/^\ufffd+/, '')}`;
}

export function previewOf(result: ToolResult, id: string, howLong: string, maxBytes: number = PREVIEW_BYTES): string {
  const room = Math.min(maxBytes, PREVIEW_BYTES) - WORDING_BYTES;
  const shape = shapeOfResult(result, room / 2);
  const text = textOf(result);
  const gives = isPart(result) ? ONLY_PART : 'it whole, so do not call the tool again.';
  return (
    `The result is too large to show, and is kept as ${id} ${howLong}. In a script, ` +
    `await mcp.result("${id}") (in Tcl, mcp::result) gives ${gives} Return only what you need.\n` +
    `Shape: ${shape}\nIts text has ${Buffer.byteLength(text)} bytes, and begins and ends so:\n` +
    excerptOf(text, Math.max(room - Buffer.byteLength(shape), room / 4))
  );
}

/** A result belongs to the credential that it was made for, and ends with it. The oldest gives way to a new one. */
export class KeptResults {
  readonly #table: SessionTable<Kept> = new SessionTable();
  /** Oldest first. */
  readonly #byId: Map<string, Kept> = new Map();

  /** Gives a preview with the id, of about `maxBytes` at most. Throws an `OverBudget` if there is no room. */
  keep(result: ToolResult, { caller }: CallContext, maxBytes: number = PREVIEW_BYTES): string {
    // A failure is opened like any result, since it was asked for as data.
    const json = stringifyExact({ ...result, _meta: undefined, isError: undefined });
    const owner = caller.owner.root;
    this.#makeRoom(bytesOf(json), caller);
    const hold = owner.openHold(caller.account).takeForResult(bytesOf(json));
    const id = `result_${randomUUID().replaceAll('-', '')}`;
    const end = (): void => {
      hold.release();
      this.#byId.delete(id);
    };
    const kept = { party: caller.party, json, isPart: isPart(result), busy: false, idleMs: KEPT_MINUTES * 60_000, end };
    this.#byId.set(id, kept);
    this.#table.add(owner, id, kept);
    return previewOf(result, id, `for ${KEPT_MINUTES} minutes`, maxBytes);
  }

  /** Another credential's id is answered like one that has expired. */
  open(id: string, context: CallContext): ToolResult {
    const kept = this.#byId.get(id);
    if (kept?.party !== context.caller.party) {
      throw new UserError(
        `The result ${JSON.stringify(id.slice(0, 60))} has expired, or was never kept for this credential. A result is ` +
          `kept until it is unused for ${KEPT_MINUTES} minutes, newer ones need its room, or the server restarts. ` +
          'Only the instance that made it has it. Check the id, or call the tool again from the script.',
      );
    }
    this.#table.touch(kept);
    if (kept.isPart) context.nesting?.remark?.(`${id} holds ${ONLY_PART}`);
    return parseExact(kept.json) as ToolResult;
  }

  /** A preview in the result's place. Remarks stay, and so do images and audio, which a model can take in no other way. */
  abridge(result: ToolResult, context: CallContext, maxBytes: number): ToolResult {
    try {
      const { content, isError, _meta } = result;
      const text = this.keep({ ...result, content: content.filter((block) => !isRemark(block)) }, context, maxBytes);
      const shown = content.filter((block) => isMedia(block) || isRemark(block));
      return { content: [{ type: 'text', text }, ...shown], isError, _meta };
    } catch (error) {
      // The work is done, so its result is better given whole than lost.
      if (error instanceof OverBudget) return result;
      throw error;
    }
  }

  /** A result that could never fit pushes no other out. */
  #makeRoom(bytes: number, { account, party }: Caller): void {
    const share = account.budget.memory.capacity * KEPT_SHARE;
    if (bytes > share) throw account.refusal(bytes);
    const own = [...this.#byId.values()].filter((kept) => kept.party === party);
    let total = own.reduce((sum, { json }) => sum + bytesOf(json), bytes);
    for (const [index, oldest] of own.entries()) {
      if (own.length - index < MAX_KEPT && total <= share) break;
      total -= bytesOf(oldest.json);
      this.#table.end(oldest);
    }
  }
}

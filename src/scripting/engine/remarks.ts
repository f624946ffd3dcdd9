// What a script's result says besides its value: the work that was dropped, and the failures that nothing else shows.

import type { Nesting } from '../../core/context.ts';
import type { Journal } from '../../core/journal.ts';
import { type ToolResult, withRemark } from '../../core/result.ts';
import type { Stopped } from './job.ts';

const MAX_REMARKS = 20;
const MAX_REMARK_LENGTH = 1000;
const MAX_NAMED_TOOLS = 10;

export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  // The cut must not fall inside a surrogate pair.
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** As in `3 calls of echo, 1 call of shell_run`. */
export function countCalls(names: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const named = [...counts].slice(0, MAX_NAMED_TOOLS);
  const parts = named.map(([name, count]) => `${count} ${count === 1 ? 'call' : 'calls'} of ${truncate(name, 128)}`);
  const others = named.reduce((left, [, count]) => left - count, names.length);
  return (others > 0 ? [...parts, `${others} of other tools`] : parts).join(', ');
}

/** The remarks of a script and of all that it calls. Only the outermost result has them, so no script can hide one. */
export class Remarks {
  /** A stored run's. A replay skips the scripts that have ended, so their remarks are kept there. */
  readonly #journal: Journal | undefined;
  #counts: Map<string, number> | undefined;
  #leftOut = 0;

  constructor(journal: Journal | undefined) {
    this.#journal = journal;
    if (journal?.remarks?.size) this.#counts = new Map([...journal.remarks].map((remark) => [remark, 0]));
  }

  add(given: string): void {
    const remark = truncate(given, MAX_REMARK_LENGTH);
    this.#counts ??= new Map();
    const count = this.#counts.get(remark);
    if (count === undefined && this.#counts.size >= MAX_REMARKS) {
      this.#leftOut++;
      return;
    }
    if (count === undefined) this.#journal?.log?.append({ type: 'remark', text: remark });
    this.#counts.set(remark, (count ?? 0) + 1);
  }

  /** Adds a further text block, so that the first stays as it is. */
  appendTo(result: ToolResult): ToolResult {
    if (this.#counts === undefined) return result;
    const lines = [...this.#counts].map(([remark, count]) => (count > 1 ? `${remark} (${count} times)` : remark));
    if (this.#leftOut > 0) lines.push(`${this.#leftOut} more remarks are left out.`);
    return withRemark(result, lines.join('\n'));
  }
}

/** What a script shares with the scripts that it calls, at any depth. */
export interface Family {
  readonly remarks: Remarks;
  /** Set once the calls have passed a limit, which ends every script of the family. */
  stopped: Stopped | undefined;
}

/** The family is kept with the tally, which everything that one outside call sets off has in common. */
export function familyOf({ tally }: Nesting, journal?: Journal): Family {
  const shared: Nesting['tally'] & { family?: Family } = tally;
  shared.family ??= { remarks: new Remarks(journal), stopped: undefined };
  return shared.family;
}

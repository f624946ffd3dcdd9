// Scores tools. Every statistic is taken over the caller's view alone, so hidden tools cannot change a ranking.
import { ONE_MENTION } from './fields.ts';
import type { Match, Term } from './query.ts';
import type { View } from './tool-index.ts';

/** BM25's k1. */
const SATURATION = 1.2 * ONE_MENTION;

/** Numbers by slot, with a list of the slots in use, so that reading and clearing skip the rest. */
class SparseValues {
  readonly values: Float64Array;
  readonly slots: Int32Array;
  count = 0;

  constructor(size: number) {
    this.values = new Float64Array(size);
    this.slots = new Int32Array(size);
  }

  /** The amount must be positive. */
  add(slot: number, amount: number): void {
    const before = this.values[slot] as number;
    if (before === 0) this.slots[this.count++] = slot;
    this.values[slot] = before + amount;
  }

  clear(): void {
    for (let index = 0; index < this.count; index++) this.values[this.slots[index] as number] = 0;
    this.count = 0;
  }
}

function countMentions({ postings }: Match, { isVisible }: View, mentions: SparseValues): void {
  for (const { slots, frequencies } of postings) {
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] as number;
      if (isVisible[slot] === 1) mentions.add(slot, frequencies[index] as number);
    }
  }
}

/** Where a match scores more than the term's earlier matches did, the difference goes to the tool's total. */
function scoreMatch(weight: number, mentions: SparseValues, best: SparseValues, totals: Float64Array): void {
  for (let index = 0; index < mentions.count; index++) {
    const slot = mentions.slots[index] as number;
    const frequency = mentions.values[slot] as number;
    const gain = (weight * frequency) / (frequency + SATURATION) - (best.values[slot] as number);
    if (gain <= 0) continue;
    best.add(slot, gain);
    totals[slot] = (totals[slot] as number) + gain;
  }
}

/** The score of each slot. It is 0 for a tool that is hidden or does not match. */
export function bm25(terms: Term[], view: View): Float64Array {
  const size = view.isVisible.length;
  const totals = new Float64Array(size);
  const mentions = new SparseValues(size);
  const best = new SparseValues(size);
  for (const term of terms) {
    for (const match of term.matches) {
      countMentions(match, view, mentions);
      const rarity = Math.log(1 + (view.count - mentions.count + 0.5) / (mentions.count + 0.5));
      scoreMatch(term.weight * match.weight * rarity, mentions, best, totals);
      mentions.clear();
    }
    best.clear();
  }
  return totals;
}

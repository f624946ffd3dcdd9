// The search for tools, built as a file of its own, which loads on first use.
import type { Caller } from '../../core/caller.ts';
import { asShownTo, type Tool } from '../../core/tool.ts';
import type { Steps } from '../steps.ts';
import { bm25 } from './bm25.ts';
import { MAX_INDEXED_LENGTH } from './fields.ts';
import { hasSelectiveWord, type Term, termsOf } from './query.ts';
import type { IndexedTool, IndexView, ToolIndex } from './tool-index.ts';

export { ToolIndex } from './tool-index.ts';

/** Bonuses that put a tool that is asked for by name above any that BM25 scores. */
const FULL_NAME_BONUS = 2e6;
const SHORT_NAME_BONUS = 1e6;
/** What a score gains, as a fraction, when the query has every word of the tool's name. */
const NAME_COVERAGE_GAIN = 0.5;
const MAX_SCANNED_WORDS = 16;
const SCANNED_PER_STEP = 64;

type Slots = ToolIndex['slots'];

export interface Found {
  /** The best, in order. */
  tools: Tool[];
  /** How many match. */
  total: number;
}

interface Hit {
  tool: Tool;
  score: number;
}

function bestFirst(one: Hit, other: Hit): number {
  return other.score - one.score || (one.tool.name < other.tool.name ? -1 : 1);
}

/** For a query that the index has no word for, such as `the`, `x` or `*`. An empty one matches every tool. */
function* scan(query: string, slots: Slots, { isVisible }: IndexView): Steps<Float64Array> {
  const words = query.split(/\s+/, MAX_SCANNED_WORDS);
  const pattern = new RegExp(words.map((word) => word.replace(/\W/g, '\\$&')).join('|'), 'i');
  const scores = new Float64Array(isVisible.length);
  for (let slot = 0; slot < scores.length; slot++) {
    if (slot % SCANNED_PER_STEP === 0) yield;
    if (isVisible[slot] === 0) continue;
    const { name, description } = (slots[slot] as IndexedTool).tool;
    if (pattern.test(name)) scores[slot] = 2;
    else if (pattern.test(description.slice(0, MAX_INDEXED_LENGTH))) scores[slot] = 1;
  }
  return scores;
}

/** BM25 asks how much of the query a tool has. This asks how much of the tool's name the query has. */
function favourCoveredNames(scores: Float64Array, terms: Term[], { names }: ToolIndex): void {
  // Count words, and divide only once, so that the order of the words cannot change the rounding.
  const covered = new Uint16Array(scores.length);
  const lengths = new Uint16Array(scores.length);
  const stems = new Set(terms.flatMap((term) => term.stems));
  for (const { slots, frequencies } of [...stems].flatMap((each) => names.withStem(each))) {
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] as number;
      covered[slot] = (covered[slot] as number) + 1;
      lengths[slot] = frequencies[index] as number;
    }
  }
  for (let slot = 0; slot < scores.length; slot++) {
    if (covered[slot] === 0) continue;
    const coverage = (covered[slot] as number) / (lengths[slot] as number);
    scores[slot] = (scores[slot] as number) * (1 + NAME_COVERAGE_GAIN * coverage);
  }
}

function rank(query: string, index: ToolIndex, view: IndexView): Float64Array {
  const terms = termsOf(query, index.vocabulary);
  const scores = bm25(terms, view);
  favourCoveredNames(scores, terms, index);
  return scores;
}

/** The visible tools that the query names, each with its bonus. */
function nameBonuses(query: string, index: ToolIndex, { isVisible }: IndexView): [slot: number, bonus: number][] {
  const bonuses = index.slotsShortNamed(query).map((slot): [number, number] => [slot, SHORT_NAME_BONUS]);
  const named = index.slotNamed(query);
  if (named !== undefined) bonuses.push([named, FULL_NAME_BONUS]);
  return bonuses.filter(([slot]) => isVisible[slot] === 1);
}

/** Sorting every match would cost more than scoring did, so only those that could be among the best are kept. */
function pickBest(scores: Float64Array, slots: Slots, limit: number): Found {
  let hits: Hit[] = [];
  let worst: Hit | undefined;
  let total = 0;
  for (let slot = 0; slot < scores.length; slot++) {
    const score = scores[slot] as number;
    if (score === 0) continue;
    total++;
    if (worst !== undefined && score < worst.score) continue;
    const hit = { tool: (slots[slot] as IndexedTool).tool, score };
    if (worst !== undefined && bestFirst(hit, worst) > 0) continue;
    hits.push(hit);
    if (hits.length <= 2 * limit) continue;
    hits = hits.sort(bestFirst).slice(0, limit);
    worst = hits.at(-1);
  }
  const best = hits.sort(bestFirst).slice(0, limit);
  return { tools: best.map(({ tool }) => tool), total };
}

/** Finds the tools that match, among those that the caller may call. */
export function* search(index: ToolIndex, caller: Caller, written: string, limit: number): Steps<Found> {
  const view = yield* index.viewFor(caller);
  const query = written.trim();
  const bonuses = nameBonuses(query, index, view);
  const isRanked = hasSelectiveWord(query);
  // A scan yields, and another search may change the index meanwhile.
  const slots = isRanked ? index.slots : [...index.slots];
  const scores = isRanked ? rank(query, index, view) : yield* scan(query, slots, view);
  for (const [slot, bonus] of bonuses) scores[slot] = (scores[slot] as number) + bonus;
  const { tools, total } = pickBest(scores, slots, limit);
  return { tools: tools.map((tool) => asShownTo(tool, caller)), total };
}

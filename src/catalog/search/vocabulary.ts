// The inverted index. Words are kept as they were written and not as stems, so that any part of one can be found.
import { stem } from 'porter2';

/** A word, and the tools that have it. */
export interface Posting {
  readonly word: string;
  readonly stem: string;
  /** The tools that have the word, parallel to `frequencies`. */
  slots: number[];
  frequencies: number[];
  /** The word's place in the list of all words. */
  position: number;
}

/** V8 keeps an integer of this many bits in the array itself. */
const MASK_BITS = 30;
const MAX_COPIED = 32;

/** A bit for each letter. A word has all the bits of any part of it. */
function lettersOf(word: string): number {
  let letters = 0;
  for (let at = 0; at < word.length; at++) letters |= 1 << (word.charCodeAt(at) % MASK_BITS);
  return letters;
}

/** A bit for each pair of neighbouring letters. */
function pairsOf(word: string): number {
  let pairs = 0;
  for (let at = 1; at < word.length; at++) {
    pairs |= 1 << ((7 * word.charCodeAt(at - 1) + word.charCodeAt(at)) % MASK_BITS);
  }
  return pairs;
}

/** `push` makes room for 16 more, which is waste for most words: they are in only a few tools. */
function appended(items: number[], item: number): number[] {
  if (items.length < MAX_COPIED) return items.concat(item);
  items.push(item);
  return items;
}

/** Fills the gap with the last item, so that nothing else moves. */
function removeAt<Item>(items: Item[], index: number): void {
  const last = items.pop() as Item;
  if (index < items.length) items[index] = last;
}

export class Vocabulary {
  readonly #all: Posting[] = [];
  /** Two arrays parallel to `#all`, which rule out most words without a trip to the word's own memory. */
  readonly #letters: number[] = [];
  readonly #pairs: number[] = [];
  readonly #byWord: Map<string, Posting> = new Map();
  readonly #byStem: Map<string, Posting[]> = new Map();

  add(word: string, slot: number, frequency: number): Posting {
    const known = this.#byWord.get(word);
    if (known === undefined) return this.#addWord(word, slot, frequency);
    known.slots = appended(known.slots, slot);
    known.frequencies = appended(known.frequencies, frequency);
    return known;
  }

  remove(posting: Posting, slot: number): void {
    const index = posting.slots.indexOf(slot);
    removeAt(posting.slots, index);
    removeAt(posting.frequencies, index);
    if (posting.slots.length === 0) this.#removeWord(posting);
  }

  withStem(wordStem: string): readonly Posting[] {
    return this.#byStem.get(wordStem) ?? [];
  }

  /** The slots of the tools that have exactly this word. */
  slotsWith(word: string): readonly number[] {
    return this.#byWord.get(word)?.slots ?? [];
  }

  containing(part: string): Posting[] {
    const letters = lettersOf(part);
    const pairs = pairsOf(part);
    const found: Posting[] = [];
    const allLetters = this.#letters;
    const allPairs = this.#pairs;
    for (let position = 0; position < allLetters.length; position++) {
      const missing = (letters & ~(allLetters[position] as number)) | (pairs & ~(allPairs[position] as number));
      if (missing !== 0) continue;
      const posting = this.#all[position] as Posting;
      if (posting.word.includes(part)) found.push(posting);
    }
    return found;
  }

  #addWord(word: string, slot: number, frequency: number): Posting {
    const position = this.#all.length;
    // The stemmer adds one letter at a time, and V8 would keep a piece for each.
    const wordStem = stem(word).split('').join('');
    const posting = { word, stem: wordStem, slots: [slot], frequencies: [frequency], position };
    this.#all.push(posting);
    this.#letters.push(lettersOf(word));
    this.#pairs.push(pairsOf(word));
    this.#byWord.set(word, posting);
    this.#byStem.set(wordStem, this.withStem(wordStem).concat(posting));
    return posting;
  }

  #removeWord(posting: Posting): void {
    (this.#all.at(-1) as Posting).position = posting.position;
    removeAt(this.#all, posting.position);
    removeAt(this.#letters, posting.position);
    removeAt(this.#pairs, posting.position);
    this.#byWord.delete(posting.word);
    const others = this.withStem(posting.stem).filter((other) => other !== posting);
    if (others.length > 0) this.#byStem.set(posting.stem, others);
    else this.#byStem.delete(posting.stem);
  }
}

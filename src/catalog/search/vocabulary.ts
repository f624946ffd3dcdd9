// The inverted index. Words are kept as they were written and not as stems, so that any part of one can be found.
import { stem } from 'porter2';

/** A word, and the tools that have it. */
export interface Posting {
  readonly word: string;
  readonly letters: number;
  /** These two run in parallel. */
  readonly slots: number[];
  readonly frequencies: number[];
  /** Its place in the list of all words. */
  position: number;
}

/** A bit for each letter. It rules out most words for less than `includes` costs. */
function lettersOf(word: string): number {
  let letters = 0;
  for (let at = 0; at < word.length; at++) letters |= 1 << (word.charCodeAt(at) % 30);
  return letters;
}

/** Fills the gap with the last item, so that nothing else moves. */
function removeAt<Item>(items: Item[], index: number): void {
  const last = items.pop() as Item;
  if (index < items.length) items[index] = last;
}

export class Vocabulary {
  readonly #all: Posting[] = [];
  readonly #byWord: Map<string, Posting> = new Map();
  readonly #byStem: Map<string, Posting[]> = new Map();

  add(word: string, slot: number, frequency: number): Posting {
    const known = this.#byWord.get(word);
    if (known === undefined) return this.#addWord(word, slot, frequency);
    known.slots.push(slot);
    known.frequencies.push(frequency);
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

  /** For each part, the words that hold it. One pass serves all the parts. */
  containing(parts: string[]): Posting[][] {
    const needed = parts.map(lettersOf);
    const found = parts.map((): Posting[] => []);
    for (const posting of this.#all) {
      for (let index = 0; index < needed.length; index++) {
        const isMissingLetters = ((needed[index] as number) & ~posting.letters) !== 0;
        if (!isMissingLetters && posting.word.includes(parts[index] as string)) found[index]?.push(posting);
      }
    }
    return found;
  }

  #addWord(word: string, slot: number, frequency: number): Posting {
    const position = this.#all.length;
    const posting = { word, letters: lettersOf(word), slots: [slot], frequencies: [frequency], position };
    const wordStem = stem(word);
    this.#all.push(posting);
    this.#byWord.set(word, posting);
    this.#byStem.set(wordStem, this.withStem(wordStem).concat(posting));
    return posting;
  }

  #removeWord(posting: Posting): void {
    (this.#all.at(-1) as Posting).position = posting.position;
    removeAt(this.#all, posting.position);
    this.#byWord.delete(posting.word);
    const wordStem = stem(posting.word);
    const others = this.withStem(wordStem).filter((other) => other !== posting);
    if (others.length > 0) this.#byStem.set(wordStem, others);
    else this.#byStem.delete(wordStem);
  }
}

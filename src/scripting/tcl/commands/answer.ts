// Helpers for the Tcl commands that are implemented in TypeScript.
import type { Answer } from '../../engine/job.ts';

export function failedAnswer(error: unknown): Answer {
  return { failed: true, text: (error as Error).message };
}

export function wrongArguments(usage: string): Error {
  return new Error(`wrong # args: should be "${usage}"`);
}

export function inPairs<Item>(items: Item[]): [Item, Item][] {
  return Array.from({ length: items.length / 2 }, (_, index) => [
    items[2 * index] as Item,
    items[2 * index + 1] as Item,
  ]);
}

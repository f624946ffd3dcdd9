// A script is a row of steps. A step ends when the script does, or when it waits for a tool or a timer. It has no effect
// outside the sandbox, since its calls are made after its end. So a step that is given up in one thread can be taken
// again in another, from the same image, and no call is made twice.
import type { Drawn, Readings } from '../../core/journal/entries.ts';
import type { Supply } from './drawing.ts';
import type { HostAnswer, Image, JobResult, Language, Program } from './job.ts';
import type { Printed } from './printout.ts';
import type { Cue } from './tape.ts';

/** A script's requests are numbered from 0, in the order in which it makes them. */
export type NumberedAnswer = readonly [request: number, answer: HostAnswer];

/** The requests for which Tcl blocks are counted apart, as `b0`, `b1` and so on. */
export type RequestId = number | string;

export interface Step {
  language: Language;
  /** Only the first step has one. */
  program: Program | undefined;
  /** Without one, a first step starts fresh, and a later one goes on from what its machine holds. */
  image: Image | undefined;
  answers: readonly NumberedAnswer[];
  /** Whether the script's end must give an image, for its session. */
  isSession: boolean;
  /** How many more bytes the script may print and return. */
  outputRoom: number;
  /** The limit on the script's calls. */
  maxCalls: number;
  /** Only a step of a stored run has one. */
  cue?: Cue;
  /** Only a script that is resumed has one. */
  supply?: Supply;
}

export interface Waiting {
  kind: 'waiting';
  /** Each is a list of words, which its language gives a meaning. */
  requests: string[][];
  /** The script goes on after this long, even with no answer. */
  wakeMs: number | undefined;
  remarks?: string[];
  /** What a step of a stored run has read. */
  readings?: Readings;
  /** Set if the step has drawn a time or a random value. */
  draws?: Drawn;
  /** Missing while the script stays in its worker. */
  image?: Image;
}

export type StepOutcome = JobResult | Waiting;

export interface TakenStep {
  printed: Printed;
  outcome: StepOutcome;
}

export function lengthOfWords(words: readonly string[]): number {
  return words.reduce((sum, word) => sum + word.length, 0);
}

/** The length of the text that goes into the sandbox with a step. */
export function inputLength({ program, answers }: Step): number {
  let length = program?.script.length ?? 0;
  for (const [, value] of program?.variables ?? []) length += value?.length ?? 0;
  for (const [, { text }] of answers) length += text.length;
  return length;
}

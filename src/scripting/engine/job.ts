// What a runtime is given, and what it gives back.
import type { JsonObject } from '../../base/json.ts';
import type { ContentBlock } from '../../core/result.ts';

/** A key of `LANGUAGES`, which can go to another thread. */
export type Language = 'tcl' | 'js';

/** All that a runtime needs to take up a session again, or a script that waits. */
export type Image = Uint8Array | Int32Array;

/** Global variables to set. One without a value is unset. For JavaScript, a value is JSON. */
export type Variables = readonly (readonly [name: string, value: string | undefined])[];

export interface Program {
  script: string;
  variables?: Variables;
  /** Only JavaScript has this: the script is compiled and not run. */
  checkOnly?: boolean;
  /** An editor is trying the script, so a failure gives its line as data, whatever was thrown. */
  isDraft?: boolean;
}

/** Remembers of one script that it is no use starting it on the main thread. */
export interface PlacementHint {
  slow: boolean;
}

export interface ScriptRequest extends Program {
  language: Language;
  hidesSource?: boolean;
  timeoutMs?: number;
  session?: string;
  /** How long the session is kept unused, in place of the usual limit. Such a session has no name that its caller knows. */
  sessionIdleMs?: number;
  endSession?: boolean;
  hint?: PlacementHint;
  /** Whether the script is the caller's own, who can mend it and run it again. */
  isResumable?: boolean;
  /** The id of a failed script, or of a run, whose calls are not to be made again. */
  resume?: string;
}

export interface Job {
  language: Language;
  program: Program;
  timeoutMs: number;
  /** A session's job starts from its image, if it has one yet, and ends with a new one. */
  session: { image: Image | undefined } | undefined;
  /** The caller may not read the script, so an error quotes none of it. */
  hidesSource?: boolean;
  /** The native runtime gives a trusted job the full interpreter. */
  trusted: boolean;
  hint: PlacementHint | undefined;
}

interface Ending {
  image?: Image;
  remarks?: string[];
  /** The tool of each call that the last step asked for. */
  neverMade?: string[];
}

/**
 * A value's `content` is the JSON of the blocks that follow its text, which become `blocks` once they are checked. An
 * error's line is 0 if no line of the script is to blame.
 */
export type Evaluation =
  | ({ kind: 'value'; value: string; content?: string; blocks?: ContentBlock[] } & Ending)
  | ({ kind: 'error'; message: string; trace: string; line: number } & Ending);

/** `calls` is for any limit on a script's calls, and has its whole text in `detail`. */
export type StopReason =
  'time' | 'memory' | 'budget' | 'output' | 'stack' | 'exit' | 'cancelled' | 'crash' | 'unsaved' | 'calls';

/** `busy` and `starved` are the queue's: it was full, or the job's time ran out in it. */
export interface Stopped {
  kind: 'stopped';
  reason: StopReason | 'busy' | 'starved';
  detail?: string;
  /** The value that was past the output limit. */
  value?: string;
}

export type JobResult = Evaluation | Stopped;

/** The host's answer to a script's request. A failed one becomes an error in the script. */
export interface HostAnswer {
  failed: boolean;
  text: string;
  /** JavaScript gets the value that the text stands for. */
  isJson?: boolean;
  /** What a failure's error has besides its message, such as `inDoubt`. */
  fields?: JsonObject;
}

// What the host and the guest, which is our own code inside the sandbox, say to each other.

/** The guest's functions that the host calls. */
export const ENTRIES = [
  'prepare',
  'follow',
  'refuse',
  'answer',
  'fireTimer',
  'report',
  'noteRejection',
  'setArguments',
  'noteStranded',
  'keepMatches',
] as const;

export type Entry = (typeof ENTRIES)[number];

/**
 * What the guest calls the host for, which is the first argument of the host's one function. The host follows a script
 * by itself until the guest calls for `involve` or a later purpose.
 */
export const HOST = {
  stdout: 0,
  stderr: 1,
  request: 2,
  service: 3,
  compare: 4,
  involve: 5,
  remark: 6,
  value: 7,
  error: 8,
  wait: 9,
  race: 10,
  fate: 11,
  promiseState: 12,
  unhandle: 13,
  strand: 14,
} as const;

/** The bits of a promise's state. The bits from `waiter` up count what waits for the promise now. */
export const PROMISE_STATE = { handled: 1, settled: 2, waiter: 4 } as const;

/** What a pending call or timer is to a script whose function has returned. */
export const FATE = {
  needed: 0,
  /** A timer that only settles promises for which nothing waits. */
  unheard: 1,
  /** The call's or timer's own promise has lost a race. */
  lostAlone: 2,
  /** The code that waits for it has lost a race. */
  lostWithWork: 3,
  /** A timer that has work of its own, for which no promise waits. */
  unawaited: 4,
} as const;

/** The tools that requests name. A request is its verb, its tool if it has one, and its arguments. */
export function toolsIn(requests: string[][]): string[] {
  return requests.flatMap((words) => words[1] || []);
}

/** How the guest must read an answer's text. */
export const ANSWER = { text: 0, json: 1, jsonWithBigInts: 2, failure: 3 } as const;

/** What errors call a script. A session's later scripts have a number after it. */
export const FIRST_FILE_NAME = 'script';

export const NO_MODULES = 'There are no modules here. Use tools.NAME(args) for files, commands and the network.';

/** The value of a syntax check, for a script that would give more if it were not saved. */
export const LACKS_RETURN: string =
  'Its script ends without return. Unlike bin__js_execute, a saved tool calls no lone function and gives no last expression. ' +
  'If it should give a result, replace it with one that ends in return.';

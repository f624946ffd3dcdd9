// What the server and its shell worker say to each other.

import type { SandboxSettings } from '../sandbox/bubblewrap.ts';
import type { PathPolicy } from '../sandbox/path-policy.ts';

export interface SandboxSetup {
  policy: PathPolicy;
  settings: SandboxSettings;
  /** False where namespaces cannot be shared, so that each session has its own loopback. */
  canShare: boolean;
}

export interface ShellSetup {
  program: string;
  sandbox: SandboxSetup | undefined;
  /** The variables that a shell gets unless they are withheld, and the patterns in --shell-env. */
  environment: { variables: Record<string, string>; asked: string[] };
  start: string;
  home: string;
  block: string[];
  unblock: string[];
  sessions: number;
  idleMs: number;
  outputLength: number;
}

/** What a shell needs from the server that may differ from one command to the next. */
export interface ShellAccess {
  /** The credential's private folder. */
  folder: string | undefined;
  /** The variables that servers refer to. */
  withheld: string[];
  /** The files that hold servers' keys, which are hidden besides the policy's secrets. */
  keyFiles: string[];
}

export type ShellAction =
  | { kind: 'run'; command: string; timeoutMs: number }
  | { kind: 'input'; text: string | undefined; interrupt: boolean; timeoutMs: number | undefined }
  | { kind: 'close' };

export interface ShellResult {
  status: 'exited' | 'running';
  exit_code: number | null;
  output: string;
  cwd: string;
  /** Printed before this command began: by background jobs, or by a command that nobody waited for. */
  earlier_output?: string;
  note?: string;
}

/** `isPart` says that the output was shortened. `rule` names the rule of the blocklist that refused. */
export type Outcome =
  { result: ShellResult; isPart?: boolean } | { refusal: string; rule?: string } | { closed: boolean };

export interface SessionRequest {
  session: string;
  action: ShellAction;
  /** Set for a script, which gets its output whole up to this size. */
  maxResultBytes?: number;
  access: ShellAccess;
}

/** `owner` is a number that stands for one credential's owner. */
export type ToShellWorker =
  | { setup: ShellSetup }
  | { id: number; owner: number; origin?: string; request: SessionRequest }
  | { cancel: number }
  | { endOwner: number };

/** The fields of a result that may be long. */
export type OutputField = 'output' | 'earlier_output';

export type FromShellWorker =
  /** The next part of a script's long output. The outcome follows with the rest. */
  | { id: number; field: OutputField; part: string }
  | { id: number; outcome: Outcome }
  | { id: number; progress: string }
  | { owner: number; refusedHost: string }
  /** The worker has no sessions left, having seen the request with this id. */
  | { idle: number };

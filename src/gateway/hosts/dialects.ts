// How the hosts differ in reading a server's entry.

export interface Dialect {
  /** Where `${VAR}` is a reference. With `values`, it is plain text in the command, its arguments and the URL. */
  references?: 'values' | 'everywhere';
  /** `$VAR` is a reference too. */
  hasBareReferences?: boolean;
  /** An argument may begin with `~`. */
  hasTildeInArguments?: boolean;
  /** `env.PATH` comes after the host's own. */
  appendsPath?: boolean;
  /** The milliseconds in one unit of `timeout`, where that is known. */
  timeoutUnitMs?: number;
}

export const DIALECTS = {
  'claude-desktop': { references: 'values' },
  'claude-code': { references: 'everywhere' },
  cursor: { references: 'everywhere' },
  vscode: { references: 'everywhere', hasTildeInArguments: true, appendsPath: true },
  windsurf: { references: 'everywhere' },
  gemini: { references: 'everywhere', hasBareReferences: true, timeoutUnitMs: 1 },
  zed: { timeoutUnitMs: 1000 },
  codex: {},
} satisfies Record<string, Dialect>;

export type HostName = keyof typeof DIALECTS;

/** That of Pinion's own config file. */
export const OWN_DIALECT: Dialect = { references: 'everywhere', hasTildeInArguments: true };

/** Kept apart from the rules, so that reading the settings does not load the shell parser. */
export const RULE_NAMES = [
  'remove-root',
  'find-delete',
  'disks',
  'fork-bomb',
  'fill-disk',
  'fill-memory',
  'root-shell',
  'power',
  'kill-all',
  'setuid',
  'services',
  'remote-code',
  'password-files',
  'ssh-keys',
  'history',
  'crontab',
  'scanners',
  'listeners',
  'crackers',
  'remove-packages',
  'hardware',
] as const;

export type RuleName = (typeof RULE_NAMES)[number];

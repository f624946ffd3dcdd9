export const RIGHTS = ['basic', 'gateway', 'shell', 'admin'] as const;

export type Right = (typeof RIGHTS)[number];

/** The flag that switches a right on. The other rights are always on. */
export const SWITCHES: Partial<Record<Right, string>> = { shell: '--shell', admin: '--privileged' };

export function rightsSwitchedOn(flags: { shell: boolean; privileged: boolean }): ReadonlySet<Right> {
  const on = new Set<Right>(['basic', 'gateway']);
  if (flags.shell) on.add('shell');
  if (flags.privileged) on.add('admin');
  return on;
}

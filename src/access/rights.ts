import type { Allowance } from './allowance.ts';
import type { ToolPatterns } from './tool-patterns.ts';

export const RIGHTS = ['basic', 'gateway', 'shell', 'admin'] as const;

export type Right = (typeof RIGHTS)[number];

/** The flag that switches a right on. The other rights are always on. */
export const SWITCHES: Partial<Record<Right, string>> = { shell: '--shell', admin: '--privileged' };

export interface Caller {
  /** Names the credential, which owns whatever state the caller leaves. Never a secret. */
  readonly id: string;
  readonly rights: ReadonlySet<Right>;
  /** Patterns for the only tools that it may call. */
  readonly tools?: ToolPatterns;
  /** Only an HTTP caller has one. */
  readonly allowance?: Allowance;
}

export function mayCall({ rights, tools }: Caller, tool: { name: string; right: Right }): boolean {
  return rights.has(tool.right) && (tools === undefined || (tools.allows(tool.name) && !tools.denies(tool.name)));
}

export function rightsSwitchedOn(flags: { shell: boolean; privileged: boolean }): ReadonlySet<Right> {
  const on = new Set<Right>(['basic', 'gateway']);
  if (flags.shell) on.add('shell');
  if (flags.privileged) on.add('admin');
  return on;
}

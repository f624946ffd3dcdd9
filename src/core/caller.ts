import type { RateLimiter } from './rate-limiter.ts';
import type { Right } from './rights.ts';
import type { ToolPatterns } from './tool-patterns.ts';

export interface Caller {
  /** Names the credential, which owns whatever state the caller leaves. Never a secret. */
  readonly id: string;
  readonly rights: ReadonlySet<Right>;
  /** Patterns for the only tools that it may call. */
  readonly tools?: ToolPatterns;
  /** Only an HTTP caller has one. */
  readonly limiter?: RateLimiter;
}

export function mayCall({ rights, tools }: Caller, tool: { name: string; right: Right }): boolean {
  return rights.has(tool.right) && (tools === undefined || (tools.allows(tool.name) && !tools.denies(tool.name)));
}

// What becomes of a server's pin, confinement and scope when its settings are replaced.
import type { ServerConfig } from './format.ts';
import { validateServer } from './validate.ts';

const PROTECTIONS: Record<string, (config: ServerConfig) => boolean> = {
  'pinned (pin)': ({ pin }: ServerConfig): boolean => pin === true,
  'confined (confine)': ({ confine }: ServerConfig): boolean => confine !== undefined,
  'separate for each credential (scope)': ({ scope }: ServerConfig): boolean => scope === 'credential',
};

/** Words what is lost, as in `no longer pinned (pin)`, or gives `undefined`. */
export function lostProtections(config: ServerConfig, old: ServerConfig | undefined): string | undefined {
  const lost = Object.entries(PROTECTIONS).filter(([, has]) => old && has(old) && !has(config));
  return lost.map(([state]) => `no longer ${state}`).join(', ') || undefined;
}

/** Keeps each protection that `config` does not mention. A remote cannot be confined. */
export function withProtectionsOf(old: ServerConfig | undefined, config: ServerConfig): ServerConfig {
  const confine = config.command !== undefined ? old?.confine : undefined;
  return validateServer({ pin: old?.pin, scope: old?.scope, confine, ...config });
}

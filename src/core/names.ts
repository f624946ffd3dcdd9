// Tool names: bin__N, sbin__N, docs__N, mcp__SERVER__N, and user__USER__PACKAGE__N with an optional __vVERSION.

export const MAX_NAME_LENGTH = 128;
/** The version that adds nothing to a name. */
export const LATEST = 'latest';

export interface UserToolPath {
  user: string;
  package: string;
  name: string;
  version: string;
}

export function userToolName({ user, package: group, name, version }: UserToolPath): string {
  const suffix = version === LATEST ? '' : `__v${version.replaceAll('.', '_')}`;
  return `user__${user}__${group}__${name}${suffix}`;
}

/** A saved tool's name without its version. Any other name is left as it is. No part of a name holds `__`. */
export function withoutVersion(name: string): string {
  return name.startsWith('user__') ? name.split('__', 4).join('__') : name;
}

/** Converts the other spellings of a name: /bin/N, /USER/PACKAGE/N:VERSION, and user__xmcp__SERVER__N. */
export function plainName(written: string): string {
  if (!written.includes('/')) return written.replace(/^user__xmcp__/, 'mcp__');
  const [path = '', version = LATEST] = written.split(':');
  const parts = path.split('/').filter(Boolean);
  if (parts.length < 3 || parts[0] === 'mcp') return parts.join('__');
  const maxParts = /^users?$/.test(parts[0] as string) ? 4 : 3;
  if (parts.length > maxParts) return written;
  const [user, group, name] = parts.slice(-3) as [string, string, string];
  return plainName(userToolName({ user, package: group, name, version: version.replaceAll('/', '') }));
}

import { realpathSync } from 'node:fs';

/** A path that leads nowhere stands for itself, as does none. */
export function realPathOf(path: string): string {
  try {
    return path && realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Paths are stored as they were given, since a link may lead elsewhere after each deployment. */
export const isSamePath = (one: string, other: string): boolean =>
  one === other || realPathOf(one) === realPathOf(other);

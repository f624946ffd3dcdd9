import { Glob } from '../base/glob.ts';
import type { PathRule } from '../core/gate.ts';

/** Makes the test of whether the policy keeps a path out of a search. */
export function screenOf(pathRules: PathRule[][]): (path: string) => boolean {
  const lists = pathRules.map((rules) =>
    rules.map(({ globs, isAllowed }) => ({ isAllowed, globs: globs.map((glob) => new Glob(glob, '/')) })),
  );
  return (path: string): boolean =>
    lists.some((rules) => rules.find(({ globs }) => globs.some((glob) => glob.fits(path)))?.isAllowed === false);
}

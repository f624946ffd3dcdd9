import { LATEST } from '../../core/names.ts';

function compareParts(one: string, other: string): number {
  const partsOf = (text: string): string[] => text.match(/\d+|[a-z]+/gi) ?? [];
  const [ones, others] = [partsOf(one), partsOf(other)];
  for (let index = 0; index < Math.max(ones.length, others.length); index++) {
    const [mine = '0', theirs = '0'] = [ones[index], others[index]];
    const order = Number(mine) - Number(theirs);
    if (order < 0 || order > 0) return order;
    if (Number.isNaN(order) && mine !== theirs) return mine < theirs ? -1 : 1;
  }
  return 0;
}

/** Oldest first: 1.9, 1.10-beta, 1.10, and the version called `latest` last of all. */
export function compareVersions(one: string, other: string): number {
  if (one === LATEST || other === LATEST) return Number(one === LATEST) - Number(other === LATEST);
  const split = (version: string): string[] => version.replace(/^v(?=\d)/i, '').split(/-(.*)/);
  const [[release = '', preview], [otherRelease = '', otherPreview]] = [split(one), split(other)];
  return (
    compareParts(release, otherRelease) ||
    Number(preview === undefined) - Number(otherPreview === undefined) ||
    compareParts(preview ?? '', otherPreview ?? '') ||
    (one < other ? -1 : Number(one > other))
  );
}

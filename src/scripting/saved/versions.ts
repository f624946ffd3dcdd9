import { LATEST } from '../../core/names.ts';

const compareText = (one: string, other: string): number => Number(one > other) - Number(one < other);

/** Compares runs of digits as numbers, and runs of letters as text. A missing part counts as 0. */
function compareParts(one: string, other: string): number {
  const partsOf = (text: string): string[] => text.match(/\d+|[a-z]+/gi) ?? [];
  const oneParts = partsOf(one);
  const otherParts = partsOf(other);
  for (let index = 0; index < Math.max(oneParts.length, otherParts.length); index++) {
    const onePart = oneParts[index] ?? '0';
    const otherPart = otherParts[index] ?? '0';
    const difference = Number(onePart) - Number(otherPart);
    const order = Number.isNaN(difference) ? compareText(onePart, otherPart) : difference;
    if (order !== 0) return order;
  }
  return 0;
}

/** Oldest first: 1.9, 1.10-beta, 1.10, and the version called `latest` last of all. */
export function compareVersions(one: string, other: string): number {
  if (one === LATEST || other === LATEST) return Number(one === LATEST) - Number(other === LATEST);
  const split = (version: string): string[] => version.replace(/^v(?=\d)/i, '').split(/-(.*)/);
  const [release = '', prerelease] = split(one);
  const [otherRelease = '', otherPrerelease] = split(other);
  return (
    compareParts(release, otherRelease) ||
    Number(prerelease === undefined) - Number(otherPrerelease === undefined) ||
    compareParts(prerelease ?? '', otherPrerelease ?? '') ||
    compareText(one, other)
  );
}

// `tools/list` shows a name that is too long for a host in a short form. All else keeps the whole name, so what a
// token's patterns mean never depends on --max-name-length.

const DIGEST_LENGTH = 8;
const SUFFIX_LENGTH: number = DIGEST_LENGTH + 1;

/** FNV-1a, which spares the loading of node:crypto. */
function suffixOf(name: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return `_${(hash >>> 0).toString(16).padStart(DIGEST_LENGTH, '0')}`;
}

export function shortName(name: string, maxLength: number): string {
  return name.length <= maxLength ? name : name.slice(0, maxLength - SUFFIX_LENGTH) + suffixOf(name);
}

/** Whether the text is the name's short form under any limit. */
export function isShortFormOf(name: string, text: string): boolean {
  return text.at(-SUFFIX_LENGTH) === '_' && text.length < name.length && shortName(name, text.length) === text;
}

// An enum, as the object that tsc makes of it.
import type { TSEnumDeclaration, TSEnumMember } from '@babel/types';
import type { Edits } from '../edits.ts';
import { endOf, startOf, walk } from './syntax.ts';

/** Given the object, gives a function that adds a member. A member without a value is one more than the last. */
const ADDER =
  '((object, next = 0) => (name, ...given) => { const value = given.length > 0 ? given[0] : next; ' +
  'object[name] = value; if (typeof value !== "string") object[value] = name; ' +
  'next = typeof value === "number" ? value + 1 : void 0; return value; })';

export const nameOf = ({ id }: TSEnumMember): string => (id.type === 'Identifier' ? id.name : id.value);

/** The names that the members' values use, each of which may be another member. */
function namesUsedIn({ members }: TSEnumDeclaration): Set<string> {
  const names = new Set<string>();
  for (const value of members.flatMap(({ initializer }) => initializer ?? [])) {
    walk(value, (node, parent): undefined => {
      const isKey = 'computed' in parent && !parent.computed && node !== ('object' in parent && parent.object);
      if (node.type === 'Identifier' && !isKey) names.add(node.name);
    });
  }
  return names;
}

/** `earlier` has the members of the same block's declarations of that name, which this one extends. */
export function writeEnum(node: TSEnumDeclaration, earlier: string[] | undefined, edits: Edits): void {
  const { name } = node.id;
  const used = namesUsedIn(node);
  const inherited = (earlier ?? []).filter((member) => used.has(member));
  // A declaration, unlike a call, is not taken for the script's last expression.
  let text = `${earlier ? '' : `let ${name} = {}`}; let {} = [(($$add, { ${inherited.join()} }) => {`;
  let from = startOf(node);
  for (const member of node.members) {
    const key = nameOf(member);
    const { initializer } = member;
    text += `${used.has(key) ? `const ${key} = ` : ''}$$add(${JSON.stringify(key)}`;
    if (initializer) {
      edits.replace(from, startOf(initializer), `${text}, `);
      [from, text] = [endOf(initializer), ''];
    }
    text += ');';
  }
  edits.replace(from, endOf(node), `${text}})(${ADDER}(${name}), ${name})];`);
}

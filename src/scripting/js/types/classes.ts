// What TypeScript adds to a class: modifiers, and parameters that are also properties.
import type {
  Class,
  ClassMethod,
  ClassPrivateMethod,
  ClassPrivateProperty,
  ClassProperty,
  Identifier,
  Node,
  TSParameterProperty,
} from '@babel/types';
import type { Edits } from '../edits.ts';
import { endOf, startOf, Unsupported, walk } from './syntax.ts';

type Member = ClassMethod | ClassPrivateMethod | ClassProperty | ClassPrivateProperty;

export function eraseModifiers(node: Member | TSParameterProperty, edits: Edits): void {
  const { accessibility, readonly, override, optional, definite, key } = node as ClassProperty;
  for (const word of [accessibility, readonly && 'readonly', override && 'override']) {
    if (word) edits.replaceToken(startOf(node), word);
  }
  if (optional || definite) edits.replaceToken(endOf(key), optional ? '?' : '!');
}

function nameOf({ parameter }: TSParameterProperty): string {
  return ((parameter.type === 'AssignmentPattern' ? parameter.left : parameter) as Identifier).name;
}

/** Fields are set before the constructor's body runs, so tsc refuses one that reads a parameter's property. */
function refuseEarlyUse({ body }: Class, names: string[]): void {
  for (const member of body.body) {
    if (!('value' in member) || !member.value || member.static) continue;
    walk(member.value, (node) => {
      if (node.type !== 'MemberExpression' || node.object.type !== 'ThisExpression') {
        return !/Function|Method|ClassBody/.test(node.type);
      }
      const { name, value } = node.property as { name?: string; value?: string };
      const read = node.computed ? value : name;
      if (read === undefined || !names.includes(read)) return true;
      throw new Unsupported(
        node,
        `this.${read} is used before it is set. Give this field its value in the constructor.`,
      );
    });
  }
}

function isSuperCall(node: Node): boolean {
  if (node.type !== 'ExpressionStatement' || node.expression.type !== 'CallExpression') return false;
  return node.expression.callee.type === 'Super';
}

/** As tsc does for ES2022 and later: each is declared before the other fields, and set once `this` exists. */
function writeParameterProperties(node: Class, edits: Edits): void {
  const method = node.body.body.find(
    (each) => each.type === 'ClassMethod' && each.kind === 'constructor',
  ) as ClassMethod;
  const names = (method?.params ?? []).flatMap((each) => (each.type === 'TSParameterProperty' ? nameOf(each) : []));
  if (names.length === 0) return;
  refuseEarlyUse(node, names);
  const superCall = method.body.body.find(isSuperCall);
  if (node.superClass && !superCall) {
    throw new Unsupported(method, 'With parameter properties, super(…) must be a statement of the constructor itself.');
  }
  edits.insert(startOf(node.body) + 1, names.map((name) => `${name};`).join(''));
  const assignments = names.map((name) => `this.${name} = ${name};`).join('');
  edits.insert(superCall ? endOf(superCall) : startOf(method.body) + 1, `;${assignments}`);
}

export function eraseFromClass(node: Class, edits: Edits): void {
  if (node.type === 'ClassDeclaration' && node.abstract) edits.replaceToken(startOf(node), 'abstract');
  if (node.implements?.length) {
    const before = node.superTypeParameters ?? node.superClass ?? node.typeParameters ?? node.id;
    const start = edits.replaceToken(before ? endOf(before) : startOf(node), 'implements');
    edits.replace(start, startOf(node.body), '');
  }
  writeParameterProperties(node, edits);
}

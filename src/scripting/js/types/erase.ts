// Makes a TypeScript program JavaScript, line for line.
import type { ArrowFunctionExpression, Node, TSAsExpression, TSSatisfiesExpression } from '@babel/types';
import { Edits } from '../edits.ts';
import { eraseFromClass, eraseModifiers } from './classes.ts';
import { nameOf, writeEnum } from './enums.ts';
import { endOf, startOf, Unsupported, walk } from './syntax.ts';

const TYPES = /^TS(TypeAnnotation|TypeParameterDeclaration|TypeParameterInstantiation)$/;
const TYPE_DECLARATIONS =
  /^TS(InterfaceDeclaration|TypeAliasDeclaration|DeclareFunction|DeclareMethod|IndexSignature)$/;
/** Without its semicolon, such a node could run on into the next line once the types between them are gone. */
const ENDS_WITH_SEMICOLON =
  /^((Expression|Return|Throw)Statement|VariableDeclaration|Class(Private)?Property|Directive)$/;

function declaresOnlyTypes(node: Node): boolean {
  if (TYPE_DECLARATIONS.test(node.type) || ('declare' in node && node.declare)) return true;
  if (node.type === 'ClassProperty') return node.abstract === true;
  if (node.type === 'TSModuleDeclaration') return declaresOnlyTypes(node.body as Node);
  if (node.type === 'ImportDeclaration') return node.importKind === 'type';
  if (node.type === 'ExportNamedDeclaration') return node.exportKind === 'type';
  return node.type === 'TSModuleBlock' && node.body.every(declaresOnlyTypes);
}

/** No line may end before `=>`, nor between `async` or `return` and the parameters. So those two tokens move up. */
function eraseFromArrow({ typeParameters, returnType }: ArrowFunctionExpression, edits: Edits): void {
  if (typeParameters) {
    edits.erase(typeParameters, '(');
    edits.replaceToken(endOf(typeParameters), '(');
  }
  if (returnType) {
    edits.erase(returnType, '=>');
    edits.replaceToken(endOf(returnType), '=>');
  }
}

function eraseAssertion(node: TSAsExpression | TSSatisfiesExpression, edits: Edits): void {
  // `a + b as T * c` multiplies the sum.
  const needsParentheses = /^(Binary|Logical)Expression$/.test(node.expression.type);
  if (needsParentheses) edits.insert(startOf(node), '(');
  edits.replace(endOf(node.expression), endOf(node), needsParentheses ? ')' : ' ');
}

/** Erases what the node has besides the nodes within it. */
function eraseOwnSyntax(node: Node, parent: Node, edits: Edits): void {
  switch (node.type) {
    case 'Identifier':
      if (node.optional) edits.replaceToken(startOf(node), '?');
      break;
    case 'VariableDeclarator':
      if (node.definite) edits.replaceToken(startOf(node), '!');
      break;
    case 'TSNonNullExpression':
      edits.replace(endOf(node) - 1, endOf(node), ' ');
      break;
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
      eraseAssertion(node, edits);
      break;
    case 'TSTypeAssertion':
      edits.replace(startOf(node), startOf(node.expression), '(');
      edits.close(endOf(node), ')');
      break;
    case 'ArrowFunctionExpression':
      eraseFromArrow(node, edits);
      break;
    case 'ClassDeclaration':
    case 'ClassExpression':
      eraseFromClass(node, edits);
      break;
    case 'ClassMethod':
    case 'ClassPrivateMethod':
    case 'ClassProperty':
    case 'ClassPrivateProperty':
    case 'TSParameterProperty':
      eraseModifiers(node, edits);
      break;
    case 'TSModuleDeclaration':
      throw new Unsupported(node, 'A namespace may hold only types. Put its values in an object.');
    case 'Decorator':
      throw new Unsupported(node, 'Decorators are not supported. Call the function yourself.');
  }
  const isLoopHead = parent.type.startsWith('For') && node !== (parent as { body: Node }).body;
  if (ENDS_WITH_SEMICOLON.test(node.type) && !isLoopHead && !edits.endsWithSemicolon(node))
    edits.close(endOf(node), ';');
}

/** Returns whether the node is a type, of which nothing is left. */
function eraseIfType(node: Node, parent: Node, edits: Edits): boolean {
  if (declaresOnlyTypes(node)) edits.erase(node, ';');
  else if (TYPES.test(node.type)) {
    if (parent.type !== 'ArrowFunctionExpression') edits.erase(node);
  } else if (node.type === 'Identifier' && node.name === 'this' && 'params' in parent) {
    const next = parent.params[1];
    edits.replace(startOf(node), next ? startOf(next) : endOf(node), '');
  } else {
    // A type within `as`, `<T>` or `implements` goes with the syntax around it.
    return (
      node === (parent as { typeAnnotation?: Node }).typeAnnotation || node.type === 'TSExpressionWithTypeArguments'
    );
  }
  return true;
}

export function eraseTypes(program: Node, source: string): string {
  const edits = new Edits(source);
  /** The members of the enums so far, by the block's start and the enum's name. */
  const enums = new Map<string, string[]>();
  walk(program, (node, parent) => {
    if (eraseIfType(node, parent, edits)) return false;
    if (node.type === 'TSEnumDeclaration') {
      const key = `${startOf(parent)} ${node.id.name}`;
      writeEnum(node, enums.get(key), edits);
      enums.set(key, [...(enums.get(key) ?? []), ...node.members.map(nameOf)]);
    }
    eraseOwnSyntax(node, parent, edits);
    return true;
  });
  return edits.apply();
}

// Tools as a script in JavaScript calls them. This is built as a file of its own, which loads on first use.
import { readFileSync } from 'node:fs';
import { isObject, type JsonObject } from '../../base/json.ts';
import { builtFile } from '../../base/product.ts';
import { withoutVersion } from '../../core/names.ts';
import type { Tool } from '../../core/tool.ts';
import { References } from './references.ts';
import { commentText, indented, isIdentifier, memberName, pascalCase, quoted } from './syntax.ts';
import { type Style, TypeWriter } from './type-writer.ts';

const MAX_NAME_PART_LENGTH = 40;
const MAX_DESCRIPTION_LENGTH = 4000;

/** A schema is written in the first of these styles that has room for it, or else cut short in the last. */
const FULL: readonly Style[] = [
  { hasComments: true, maxDepth: 16, maxLength: 32_000 },
  ...[16, 4, 1].map((maxDepth) => ({ hasComments: false, maxDepth, maxLength: 32_000 })),
];
const COMPACT: readonly Style[] = [6, 3, 1].map((maxDepth) => ({ hasComments: false, maxDepth, maxLength: 600 }));

/** How often each name of a type has been given out. */
type NameCounts = Map<string, number>;

interface Written {
  /** The named types that `text` refers to. */
  definitions: string[];
  text: string;
}

/** Such as `ReadFile_Options`. The underscore keeps it apart from every global type. */
function typeName(tool: Tool, reference: string, counts: NameCounts): string {
  const part = (text = ''): string => pascalCase(text).slice(0, MAX_NAME_PART_LENGTH);
  const owner = part(withoutVersion(tool.name).split('__').at(-1));
  const name = `${/^[A-Z]/.test(owner) ? owner : `Tool${owner}`}_${part(reference.split('/').at(-1)) || 'Type'}`;
  const count = (counts.get(name) ?? 0) + 1;
  counts.set(name, count);
  return count === 1 ? name : `${name}_${count}`;
}

function writeSchema(tool: Tool, schema: JsonObject, styles: readonly Style[], counts: NameCounts): Written {
  const references = new References(schema);
  // A reference keeps its name from one attempt to the next.
  const names = new Map<unknown, string>();
  const nameFor = (reference: string): string => {
    const target = references.resolve(reference);
    const name = names.get(target) ?? typeName(tool, reference, counts);
    names.set(target, name);
    return name;
  };
  let written: Written = { definitions: [], text: '' };
  for (const style of styles) {
    const writer = new TypeWriter(references, style, nameFor);
    const lostComments = styles[0]?.hasComments && !style.hasComments;
    const text = writer.write() + (lostComments ? ' /* too long for comments */' : '');
    written = { definitions: writer.definitions, text };
    if (!writer.isCut) break;
  }
  return written;
}

const isComposed = ({ $ref, anyOf, oneOf, allOf }: JsonObject): boolean => Boolean($ref || anyOf || oneOf || allOf);
const hasRequired = ({ required }: JsonObject): boolean => Array.isArray(required) && required.length > 0;

function takesNothing(schema: JsonObject): boolean {
  const { properties, additionalProperties, patternProperties } = schema;
  if (additionalProperties || patternProperties || isComposed(schema) || hasRequired(schema)) return false;
  return isObject(properties) && Object.keys(properties).length === 0;
}

/** What follows a tool's name: its parameter and its result. */
function writeCall(tool: Tool, styles: readonly Style[], counts: NameCounts): Written {
  const { inputSchema, outputSchema = tool.resultSchema?.() } = tool;
  const plain = (text: string): Written => ({ definitions: [], text });
  const inputStyles = styles.map((style) => ({ ...style, isForArguments: true }));
  const input = takesNothing(inputSchema) ? plain('{}') : writeSchema(tool, inputSchema, inputStyles, counts);
  const output = outputSchema ? writeSchema(tool, outputSchema, styles, counts) : plain('string');
  const parameter = hasRequired(inputSchema) || isComposed(inputSchema) ? 'args' : 'args?';
  return {
    definitions: [...input.definitions, ...output.definitions],
    text: `(${parameter}: ${input.text}): Promise<${output.text}>`,
  };
}

const callee = (name: string): string => (isIdentifier(name) ? `tools.${name}` : `tools[${quoted(name)}]`);

function signatureIn(tool: Tool, styles: readonly Style[]): string {
  const { definitions, text } = writeCall(tool, styles, new Map());
  const alias = tool.alias === undefined ? '' : ` // also ${callee(tool.alias)}`;
  return [...definitions, callee(tool.name) + text + alias].join('\n');
}

/** With descriptions and defaults as comments. */
export const fullSignature = (tool: Tool): string => signatureIn(tool, FULL);

/** For a list of results. */
export const compactSignature = (tool: Tool): string => signatureIn(tool, COMPACT);

/** The text of a .d.ts file that declares a script's `tools`, and the globals that the build took from its sandbox. */
export function declarations(tools: Tool[]): string {
  const counts: NameCounts = new Map();
  const definitions: string[] = [];
  const methods: string[] = [];
  for (const tool of tools) {
    const call = writeCall(tool, FULL, counts);
    const description = commentText(tool.description, MAX_DESCRIPTION_LENGTH);
    const comment = description && `/** ${description} */\n`;
    const names = tool.alias === undefined ? [tool.name] : [tool.name, tool.alias];
    definitions.push(...call.definitions);
    methods.push(...names.map((name) => indented(`${comment}${memberName(name)}${call.text};`)));
  }
  const toolsDeclaration = ['declare const tools: {', ...methods, '};'].join('\n');
  return [...definitions, toolsDeclaration, readFileSync(builtFile('js/globals.txt'), 'utf8')].join('\n\n');
}

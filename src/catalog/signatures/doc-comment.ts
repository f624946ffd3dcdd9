import { exactAt, stringifyExact } from '../../base/exact-json.ts';
import { isObject } from '../../base/json.ts';
import { commentText } from './syntax.ts';

const MAX_COMMENT_LENGTH = 1000;
const MAX_DEFAULT_LENGTH = 200;

function defaultText(value: unknown): string {
  try {
    return commentText(stringifyExact(value), MAX_DEFAULT_LENGTH);
  } catch {
    // A program's own schema may hold what JSON cannot.
    return '(not JSON)';
  }
}

/** A schema's description and default as a line of TSDoc, or an empty string. */
export function docComment(schema: unknown): string {
  if (!isObject(schema)) return '';
  const notes: string[] = [];
  if (typeof schema.description === 'string') notes.push(commentText(schema.description, MAX_COMMENT_LENGTH));
  if (schema.default !== undefined) notes.push(`@default ${defaultText(exactAt(schema, 'default'))}`);
  if (schema.deprecated === true) notes.push('@deprecated');
  const text = notes.join(' ').trim();
  return text && `/** ${text} */\n`;
}

// Writes the body of a request.
import { isObject, type JsonObject } from '../../../base/json.ts';
import { UserError } from '../../../base/user-error.ts';
import { type Body, MEDIA_TYPE } from '../operation.ts';
import { asQuery, escapeFor, jsonOf, type Member, membersOf, pairsOf, textOf, valueAt } from './styles.ts';

type Field = NonNullable<Body['fields']>[string];

export interface Content {
  content: string | Buffer;
  contentType?: string;
  filename?: string;
}

/** `Buffer` would skip what is not base64, and so send other bytes in silence. Only long base64 comes in lines. */
function fromBase64(text: string, where: string): Buffer {
  const bare = /^\S{60}/.test(text) ? text.replace(/[\r\n]/g, '') : text;
  const bytes = Buffer.from(bare, 'base64');
  if (bytes.toString('base64') === bare) return bytes;
  throw new UserError(`${where} is not base64. To send text, give {"text": …}, which in Tcl takes mcp::call -json.`);
}

/** A script's `Uint8Array` or `ArrayBuffer` arrives as a list of numbers. */
const isBytes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((each) => typeof each === 'number' && each === (each & 0xff));

/** A block that another call gave may stand for the file, or for its `data`. */
function bytesIn(file: JsonObject): JsonObject {
  if (isObject(file.resource)) return { data: file.resource.blob, mimeType: file.resource.mimeType };
  if (!isObject(file.data)) return file;
  const { data, mimeType } = bytesIn(file.data);
  return { mimeType, ...file, data };
}

function fileOf(value: unknown, where: string): Content {
  const given = isObject(value) ? value : ({ data: value } as JsonObject);
  const { data, text, filename, mimeType } = bytesIn(given);
  const isValid =
    (typeof data === 'string' || isBytes(data)) !== (typeof text === 'string') &&
    (filename === undefined || typeof filename === 'string') &&
    (mimeType === undefined || (typeof mimeType === 'string' && MEDIA_TYPE.test(mimeType)));
  if (!isValid) throw new UserError(`${where} must be base64, a Uint8Array, or {data or text, filename?, mimeType?}.`);
  const bytes = typeof data === 'string' ? fromBase64(data, where) : isBytes(data) && Buffer.from(data);
  const content = bytes || (text as string);
  return { content, contentType: mimeType as string | undefined, filename: filename as string | undefined };
}

function fieldsIn(value: unknown, { fields = {} }: Body): [name: string, member: Member, field: Field][] {
  if (!isObject(value)) throw new UserError('"body" must be an object, with the fields of a form.');
  return membersOf(value).map((member) => {
    const name = String(member[1]);
    return [name, member, (Object.hasOwn(fields, name) && fields[name]) || {}];
  });
}

const hasStyle = ({ style, explode }: Field): boolean => (style ?? explode) !== undefined;

function formOf(value: unknown, body: Body): string {
  const pairs = fieldsIn(value, body).flatMap(([name, member, field]) => {
    const isJson = !hasStyle(field) && isObject(valueAt(member));
    return pairsOf(name, member, isJson ? { contentType: 'application/json' } : field, escapeFor(field));
  });
  return asQuery(pairs);
}

/** Many descriptions call a file just a string, or leave its field out. */
function isNamedFile(value: unknown): boolean {
  const { filename, data, text, mimeType: _, ...others } = isObject(value) ? value : ({} as JsonObject);
  return filename !== undefined && (data ?? text) !== undefined && Object.keys(others).length === 0;
}

function partsOf(name: string, member: Member, field: Field): [string, Content][] {
  const value = valueAt(member);
  const isFile = field.isFile || (!field.contentType?.includes('json') && [value].flat().some(isNamedFile));
  if (hasStyle(field) && !isFile) {
    return pairsOf(name, member, field, String).map(([key, content]) => [key, { content }]);
  }
  const declared = field.contentType && MEDIA_TYPE.test(field.contentType) ? field.contentType : undefined;
  const isOneFile = isFile && isBytes(value) && (value.length > 0 || !field.isList);
  const isSpread = Array.isArray(value) && (isFile ? !isOneFile : !declared?.includes('json'));
  return (isSpread ? membersOf(value) : [member]).map((item): [string, Content] => {
    const isStructured = typeof valueAt(item) === 'object';
    if (!isFile)
      return [
        name,
        { content: textOf(item), contentType: declared ?? (isStructured ? 'application/json' : undefined) },
      ];
    const {
      content,
      contentType = declared ?? 'application/octet-stream',
      filename = name,
    } = fileOf(valueAt(item), `"body.${name}"`);
    return [name, { content, contentType, filename }];
  });
}

/** As browsers write a name. A backslash would escape the closing quote for some parsers. */
const quoted = (name: string): string => `"${name.replace(/["\\\r\n]/g, encodeURIComponent)}"`;

function multipartOf(value: unknown, body: Body): Content {
  const boundary = crypto.randomUUID();
  const parts = fieldsIn(value, body).flatMap((field) => partsOf(...field));
  const pieces = parts.flatMap(([name, { content, contentType, filename }]) => [
    `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`,
    filename === undefined ? '' : `; filename=${quoted(filename)}`,
    contentType === undefined ? '' : `\r\nContent-Type: ${contentType}`,
    '\r\n\r\n',
    content,
    '\r\n',
  ]);
  const content = Buffer.concat([...pieces, `--${boundary}--\r\n`].map((piece) => Buffer.from(piece)));
  return { content, contentType: `${body.contentType}; boundary=${boundary}` };
}

export function contentOf(body: Body, args: JsonObject): Content {
  const value = args.body;
  switch (body.kind) {
    case 'json':
      return { content: jsonOf([args, 'body']) };
    case 'form':
      return { content: formOf(value, body) };
    case 'multipart':
      return multipartOf(value, body);
    case 'bytes':
      return fileOf(value, '"body"');
    case 'text':
      if (typeof value === 'object') throw new UserError(`"body" must be a string, in ${body.contentType}.`);
      return { content: textOf([args, 'body']) };
  }
}

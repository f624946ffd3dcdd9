// Makes a tool's result of an API's reply. No reply is checked against its schema: real ones often break theirs.
import { isUtf8 } from 'node:buffer';
import { noteDigits } from '../../../base/exact-json.ts';
import type { JsonObject } from '../../../base/json.ts';
import { parseWithinLimits } from '../../../client/large-messages.ts';
import type { RemoteResponse } from '../../../client/links/http/response.ts';
import type { CallContext } from '../../../core/context.ts';
import type { ContentBlock } from '../../../core/result.ts';
import { isJsonType, isTextType, OTHER_CHARSET } from '../operation.ts';
import { withoutKeys } from './keys.ts';

const MAX_ERROR_LENGTH = 4000;
/** A proxy in front of the API sends these when it got no answer, so the API may have acted. */
const UNANSWERED: readonly number[] = [502, 504];
/** A cookie is as good as the key that earned it. The others describe the bytes as they travelled. */
const HIDDEN_HEADERS: ReadonlySet<string> = new Set(['set-cookie', 'connection', 'keep-alive', 'transfer-encoding']);

function headersOf(response: RemoteResponse, keys: RegExp[]): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name in response.headers) {
    const value = response.headers[name] ?? '';
    if (!HIDDEN_HEADERS.has(name)) headers[name] = withoutKeys(Array.isArray(value) ? value.join(', ') : value, keys);
  }
  return headers;
}

/** Gives `undefined` for bytes that are not text, or not in the character set that is named. */
function decoded(bytes: Buffer, type: string): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1];
  if (type !== '' && !isJsonType(type) && !isTextType(type)) return undefined;
  if (charset === undefined || /^utf-?8$/i.test(charset)) {
    if (!isUtf8(bytes)) return undefined;
    // A file keeps its byte-order mark, so that a copy of it is whole.
    return isTextType(type) ? bytes.toString() : bytes.toString().replace(/^\ufeff/, '');
  }
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** `latin1` has a character for each byte. */
function binaryBlock(latin1: string, type: string, { origin, pathname }: URL, keys: RegExp[]): ContentBlock {
  const data = Buffer.from(latin1, 'latin1').toString('base64');
  const mimeType = type.replace(/;.*/, '').trim().toLowerCase() || 'application/octet-stream';
  const kind = /^(image|audio)\//.exec(mimeType)?.[1];
  if (kind) return { type: kind, data, mimeType };
  return { type: 'resource', resource: { uri: withoutKeys(origin + pathname, keys), mimeType, blob: data } };
}

function failureText(status: number, text: string, headers: Record<string, string>): string {
  const isPage = /html/i.test(headers['content-type'] ?? '');
  const words = (isPage ? text.replace(/<[^<>]*>/g, ' ').replace(/\s+/g, ' ') : text).trim();
  const shown =
    words.length > MAX_ERROR_LENGTH ? `${words.slice(0, MAX_ERROR_LENGTH)}… [The rest is left out.]` : words;
  const location = status < 400 ? headers.location : undefined;
  const lines = [
    `HTTP ${status}${shown && `: ${shown}`}`,
    headers['retry-after'] && `Retry-After: ${headers['retry-after']}`,
    location && `It points to ${location}, and that redirect is not followed.`,
  ];
  return lines.filter(Boolean).join('\n');
}

export function resultOf(response: RemoteResponse, bytes: Buffer, keys: RegExp[], context: CallContext): JsonObject {
  const { status, url } = response;
  const headers = headersOf(response, keys);
  const type = headers['content-type'] ?? '';
  const _meta: JsonObject = { 'pinion/http': { status, headers } };
  if (UNANSWERED.includes(status)) _meta['pinion/unanswered'] = true;
  // 303 is how a write says that it is done, and 304 that a condition held.
  const isError = status >= 300 && status !== 303 && status !== 304;
  const isEmptyText = status === 200 && isTextType(type);
  if (bytes.length === 0 && !isError && !isEmptyText) {
    const text = `HTTP ${status}, with no content${headers.location ? `. Location: ${headers.location}` : ''}`;
    return { content: [{ type: 'text', text }], structuredContent: null, _meta };
  }
  const whole = decoded(bytes, type);
  const isBinary = whole === undefined && !isError;
  // A failure's message is worth having with a wrong character in it.
  const body = whole ?? bytes.toString(isBinary ? 'latin1' : 'utf8');
  const text = withoutKeys(body, keys);
  if (text !== body) _meta['pinion/hidden'] = true;
  if (isBinary) return { content: [binaryBlock(text, type, url, keys)], _meta };
  const result: JsonObject = {
    content: [{ type: 'text', text: isError ? failureText(status, text, headers) : text }],
    _meta,
  };
  if (isError) result.isError = true;
  // Text in another character set comes with its bytes, so that a copy of a file is whole. They may not show a key.
  const isRecoded = !isError && text === body && OTHER_CHARSET.test(type) && !isJsonType(type);
  if (isRecoded && !bytes.equals(Buffer.from(text)))
    (result.content as ContentBlock[]).push(binaryBlock(withoutKeys(bytes.toString('latin1'), keys), type, url, keys));
  if (!text || (type !== '' && !isJsonType(type))) return result;
  result.structuredContent = parseWithinLimits(text, context);
  // A number at the top has no holder yet to keep its digits.
  const isInexact = typeof result.structuredContent === 'number' && String(result.structuredContent) !== text.trim();
  if (isInexact) noteDigits(result, 'structuredContent', text.trim());
  return result;
}

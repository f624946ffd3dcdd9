// An operation of a REST API, in the one form that every version of OpenAPI is read into.
import type { JsonObject } from '../../base/json.ts';

/** How a value is written, in OpenAPI's words. With no style, an object is written as JSON. */
export interface Encoding {
  style?: string;
  explode?: boolean;
  allowReserved?: boolean;
  contentType?: string;
  /** For Swagger 2.0's lists of lists. */
  itemStyle?: string;
}

export interface Parameter extends Encoding {
  /** The tool's argument, which differs from `name` if hosts would refuse that, or another parameter has it. */
  argument: string;
  name: string;
  in: 'path' | 'query' | 'header' | 'cookie';
  /** What its schema lets it be besides a scalar. An array or an object may become several parameters. */
  takes: string[];
}

export interface Body {
  kind: 'json' | 'form' | 'multipart' | 'text' | 'bytes';
  contentType: string;
  fields?: Record<string, Encoding & { isFile?: boolean; isList?: boolean }>;
}

export interface Operation {
  method: string;
  path: string;
  /** Set if the operation is not served at the API's base. */
  base?: string;
  parameters: Parameter[];
  body?: Body;
  accept: string;
  /** These two refer to shared schemas, as `#/$defs/NAME`. */
  input: JsonObject;
  result?: JsonObject;
}

/** What a catalog holds of an API, besides the names and descriptions of its tools. */
export interface Api {
  /** The server's `openapi`, and the base that was fixed when that was first read. */
  source: string;
  base: string;
  /** The names of the headers and parameters that the description calls keys, in lower case. */
  keyNames?: string[];
  /** When each local file of the description was last changed. */
  files: Record<string, number>;
  /** The operations that are no tools, or lack a part of their schemas, each with the reason. */
  problems: string[];
  /** Operations and shared schemas: lines of a key and JSON with a tab between them, deflated, in base64. */
  packed: string;
}

export const SAFE_METHODS: readonly string[] = ['GET', 'HEAD', 'OPTIONS', 'TRACE'];

export const MEDIA_TYPE: RegExp = /^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/;

export const OTHER_CHARSET: RegExp = /charset=(?!"?utf-?8)[^;]+/i;

export const isJsonType = (type: string): boolean => /^[^;]*[/+]json\s*(;|$)/i.test(type);

export const isTextType = (type: string): boolean =>
  /^text\/|^[^;]*[/+-](xml|yaml|ndjson|jsonl|json-seq|javascript|graphql|sql|toml|urlencoded)\s*(;|$)/i.test(type);

// The structured content of the tools that show servers; see status.ts.
import type { JsonObject } from '../../base/json.ts';
import { field, objectOf } from '../../core/schema.ts';

const STRING: JsonObject = { type: 'string' };
const STRINGS: JsonObject = { type: 'array', items: STRING };
const INTEGER: JsonObject = { type: 'integer' };

const REQUIRED: string[] = ['id', 'name', 'status', 'state', 'restarts'];
const SUMMARY: Record<string, JsonObject> = {
  id: STRING,
  name: STRING,
  status: STRING,
  state: STRING,
  sign_in: field('string', 'How to, if it needs that'),
  tools: field('integer', 'How many, once it has run'),
  restarts: INTEGER,
};

export const SERVER_LIST_SCHEMA: JsonObject = objectOf(
  { servers: { type: 'array', items: objectOf(SUMMARY, REQUIRED) } },
  ['servers'],
);

export const SERVER_DETAILS_SCHEMA: JsonObject = objectOf(
  {
    ...SUMMARY,
    description: STRING,
    declared_in: field('string', 'Where its settings are, unless it is stored'),
    command: STRING,
    url: STRING,
    openapi: STRING,
    problems: STRINGS,
    variables: STRINGS,
    headers: STRINGS,
    oauth: STRINGS,
    scope: STRING,
    instances: STRINGS,
    reach: STRING,
    pinned: { type: 'boolean' },
    withheld: STRINGS,
    pid: INTEGER,
    revision: STRING,
    timeout_ms: INTEGER,
    max_retries: INTEGER,
    last_error: STRING,
    stderr: STRINGS,
  },
  REQUIRED,
);

// The notice that a server has restarted is given once, so a tool that calls another must pass it on in its own result.
import { isObject, type JsonObject } from '../base/json.ts';

const META_KEY = 'pinion/restarted';

interface Result {
  _meta?: unknown;
}

/** One line for each server. */
export function restartNotices({ _meta }: Result): string[] {
  const text = isObject(_meta) ? _meta[META_KEY] : undefined;
  return typeof text === 'string' ? text.split('\n') : [];
}

/** Leaves the content alone, since a program may be reading it. */
export function withRestartNotices<Given extends Result>(result: Given, notices: readonly string[]): Given {
  if (notices.length === 0) return result;
  const others: JsonObject = isObject(result._meta) ? result._meta : {};
  const all = new Set([...restartNotices(result), ...notices]);
  return { ...result, _meta: { ...others, [META_KEY]: [...all].join('\n') } };
}

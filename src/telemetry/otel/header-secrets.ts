import { unescape as percentDecode } from 'node:querystring';
import type { Environment } from './switch.ts';

/** Each value of an exporter's headers, also decoded, and without a scheme such as `Bearer`. */
export function headerSecrets(env: Environment): string[] {
  const lists = Object.entries(env).filter(([name]) => /^OTEL_\w*HEADERS$/.test(name));
  const values = lists.flatMap(([, list = '']) =>
    list.split(',').map((item) => item.slice(item.indexOf('=') + 1).trim()),
  );
  return values.flatMap((value) => [value, percentDecode(value), ...percentDecode(value).split(' ').slice(1)]);
}

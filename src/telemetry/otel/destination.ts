// Where one signal is sent, and how, from the OTEL_EXPORTER_OTLP_* variables.
import { readFileSync } from 'node:fs';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { UserError } from '../../base/user-error.ts';
import { isExported, type Signal } from './switch.ts';
import type { Variables } from './variables.ts';

const DEFAULT_ENDPOINT = 'http://localhost:4318';
const DEFAULT_TIMEOUT_MS = 10_000;
const COMMON = 'EXPORTER_OTLP_';

export interface Destination {
  /** `traces` or `metrics`. */
  signal: string;
  url: URL;
  headers: Record<string, string>;
  isJson: boolean;
  isCompressed: boolean;
  timeoutMs: number;
  tls: Record<'ca' | 'cert' | 'key', Buffer | undefined>;
}

function urlIn(variables: Variables, name: string, signal: Signal): URL {
  const text = variables.text(name) ?? DEFAULT_ENDPOINT;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UserError(`OTEL_${name} must be a URL that begins with http:// or https://.`);
  }
  const url = new URL(text);
  if (!name.includes(signal)) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${signal.toLowerCase()}`;
  return url;
}

function headersIn(variables: Variables, name: string): [string, string][] {
  return variables.pairs(name).map(([key, value], index) => {
    try {
      validateHeaderName(key);
      validateHeaderValue(key, value);
    } catch {
      throw new UserError(`item ${index + 1} of OTEL_${name} has a character that no header may have.`);
    }
    return [key.toLowerCase(), value];
  });
}

function fileIn(variables: Variables, name: string): Buffer | undefined {
  const path = variables.text(name);
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    // Node's message has the path, and a key may have been given in its place.
    throw new UserError(`OTEL_${name} must name a PEM file that can be read (${(error as { code: string }).code}).`);
  }
}

function read(variables: Variables, signal: Signal): Destination {
  const own = `${COMMON}${signal}_`;
  const nameOf = (setting: string): string => (variables.text(own + setting) ? own : COMMON) + setting;
  const exporters = (variables.text(`${signal}_EXPORTER`) ?? 'otlp').toLowerCase().split(/\s*,\s*/);
  const onlyOtlp = `OTEL_${signal}_EXPORTER may be otlp or none, since Pinion has no other exporter.`;
  if (!exporters.includes('otlp')) throw new UserError(onlyOtlp);
  if (exporters.length > 1) variables.report(onlyOtlp);
  const protocol = variables.text(nameOf('PROTOCOL'))?.toLowerCase() ?? 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    const fix = "Use the collector's HTTP port, usually 4318.";
    throw new UserError(`OTEL_${nameOf('PROTOCOL')} must be http/protobuf or http/json, as Pinion has no grpc. ${fix}`);
  }
  return {
    signal: signal.toLowerCase(),
    url: urlIn(variables, nameOf('ENDPOINT'), signal),
    headers: Object.fromEntries([COMMON, own].flatMap((prefix) => headersIn(variables, `${prefix}HEADERS`))),
    isJson: protocol === 'http/json',
    isCompressed: variables.choice(nameOf('COMPRESSION'), ['none', 'gzip']) === 'gzip',
    timeoutMs: variables.number(nameOf('TIMEOUT'), DEFAULT_TIMEOUT_MS),
    tls: {
      ca: fileIn(variables, nameOf('CERTIFICATE')),
      cert: fileIn(variables, nameOf('CLIENT_CERTIFICATE')),
      key: fileIn(variables, nameOf('CLIENT_KEY')),
    },
  };
}

/** Gives nothing for a signal that is off, or that cannot be sent as the variables ask. */
export function destinationOf(variables: Variables, signal: Signal): Destination | undefined {
  try {
    return isExported(variables.env, signal) ? read(variables, signal) : undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    variables.report(`no ${signal.toLowerCase()} are exported: ${error.message}`);
    return undefined;
  }
}

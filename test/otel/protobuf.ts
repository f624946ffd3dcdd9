// Reads OTLP's protobuf into the form of its JSON, from the field numbers of the spec and with none of the official code.
import assert from 'node:assert/strict';

const KEY_VALUES = 'attributes KeyValue[]';
const MESSAGES = {
  traces: { 1: 'resourceSpans ResourceSpans[]' },
  ResourceSpans: { 1: 'resource Resource', 2: 'scopeSpans ScopeSpans[]' },
  ScopeSpans: { 1: 'scope Scope', 2: 'spans Span[]' },
  Span: {
    1: 'traceId hex',
    2: 'spanId hex',
    3: 'traceState string',
    4: 'parentSpanId hex',
    5: 'name string',
    6: 'kind int',
    7: 'startTimeUnixNano time',
    8: 'endTimeUnixNano time',
    9: KEY_VALUES,
    10: 'droppedAttributesCount int',
    12: 'droppedEventsCount int',
    13: 'links Link[]',
    14: 'droppedLinksCount int',
    15: 'status Status',
    16: 'flags fixed32',
  },
  Link: {
    1: 'traceId hex',
    2: 'spanId hex',
    3: 'traceState string',
    5: 'droppedAttributesCount int',
    6: 'flags fixed32',
  },
  Status: { 2: 'message string', 3: 'code int' },
  metrics: { 1: 'resourceMetrics ResourceMetrics[]' },
  ResourceMetrics: { 1: 'resource Resource', 2: 'scopeMetrics ScopeMetrics[]' },
  ScopeMetrics: { 1: 'scope Scope', 2: 'metrics Metric[]' },
  Metric: { 1: 'name string', 2: 'description string', 3: 'unit string', 9: 'histogram Histogram' },
  Histogram: { 1: 'dataPoints Point[]', 2: 'aggregationTemporality int' },
  Point: {
    2: 'startTimeUnixNano time',
    3: 'timeUnixNano time',
    4: 'count fixed64',
    5: 'sum double',
    6: 'bucketCounts fixed64[]',
    7: 'explicitBounds double[]',
    9: KEY_VALUES,
    11: 'min double',
    12: 'max double',
  },
  Resource: { 1: KEY_VALUES, 2: 'droppedAttributesCount int' },
  Scope: { 1: 'name string', 2: 'version string' },
  KeyValue: { 1: 'key string', 2: 'value Value' },
  Value: { 1: 'stringValue string', 2: 'boolValue bool', 3: 'intValue int' },
};
const SCALARS = {
  string: (bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes),
  hex: (bytes) => bytes.toString('hex'),
  int: Number,
  bool: Boolean,
  time: (bytes) => String(bytes.readBigUInt64LE()),
  fixed64: (bytes) => Number(bytes.readBigUInt64LE()),
  fixed32: (bytes) => bytes.readUInt32LE(),
  double: (bytes) => bytes.readDoubleLE(),
};

export function decode(type, bytes) {
  const message = {};
  let at = 0;
  const varint = () => {
    const byte = bytes.readUInt8(at++);
    return byte < 128 ? byte : byte - 128 + 128 * varint();
  };
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const byWireType = { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) };
  while (at < bytes.length) {
    const tag = varint();
    const field = MESSAGES[type][tag >> 3] ?? assert.fail(`${type} has no field ${tag >> 3}`);
    const [, name, kind, isList] = /(\w+) (\w+)(\[])?/.exec(field);
    const raw = byWireType[tag & 7]();
    const read = SCALARS[kind] ?? ((inner) => decode(kind, inner));
    if (!isList) message[name] = read(raw);
    else {
      const isPacked = kind in SCALARS;
      const items = isPacked ? Array.from({ length: raw.length / 8 }, (_, index) => raw.subarray(8 * index)) : [raw];
      message[name] ??= [];
      message[name].push(...items.map(read));
    }
  }
  assert.equal(at, bytes.length);
  return message;
}

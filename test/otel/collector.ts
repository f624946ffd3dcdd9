// A collector that a test runs, on a port that the system chooses.
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { eventually } from '../support/processes.ts';
import { listen } from '../support/remote.ts';
import { decode } from './protobuf.ts';

export const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
export const PARENT = '00f067aa0ba902b7';
export const traceparent = `00-${TRACE}-${PARENT}-01`;

export const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** `answer` sees each request first, and returns something truthy if it has taken it. */
export async function collector(t, answer = (_response) => false, tls = undefined) {
  const posts = [];
  const handle = async (request, response) => {
    const { url, headers } = request;
    const sent = await buffer(request);
    if (answer(response)) return;
    const bytes = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const isJson = headers['content-type'] === 'application/json';
    const body = isJson ? JSON.parse(bytes) : decode(url.includes('metrics') ? 'metrics' : 'traces', bytes);
    posts.push({ url, headers, body });
    response.end(isJson ? '{}' : '');
  };
  const url = `${tls ? 'https' : 'http'}://${await listen(t, tls ? createSecureServer(tls, handle) : createServer(handle))}`;
  const spans = () =>
    posts
      .flatMap(({ body }) => body.resourceSpans?.[0].scopeSpans[0].spans ?? [])
      .map((span) => ({ ...span, attributes: attributesOf(span) }));
  return {
    url,
    posts,
    spans,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_SCHEDULE_DELAY: '10' },
    span: (name) => eventually(() => spans().find((span) => span.name === name), `the span ${name}`),
    /** The points of a histogram in the latest export. */
    points(name) {
      const latest = posts.findLast(({ body }) => body.resourceMetrics)?.body.resourceMetrics[0];
      const points = latest?.scopeMetrics[0].metrics.find((metric) => metric.name === name)?.histogram.dataPoints;
      return (points ?? []).map((point) => ({ ...point, attributes: attributesOf(point) }));
    },
    /** The spans below one, as indented lines. */
    tree(parent = PARENT, indent = '') {
      const below = spans().filter(({ parentSpanId }) => parentSpanId === parent);
      below.sort((one, other) => Number(BigInt(one.startTimeUnixNano) - BigInt(other.startTimeUnixNano)));
      return below.flatMap(({ name, kind, spanId }) => [
        `${indent}${['', 'internal', 'server', 'client'][kind]} ${name}`,
        ...this.tree(spanId, `${indent}  `),
      ]);
    },
  };
}

/** Lets a server close in order, so that all its spans and metrics have arrived. */
export async function closed(server) {
  server.child.kill('SIGTERM');
  await server.exited;
}

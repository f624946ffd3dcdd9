// How spans and metrics reach a collector, and what happens if they cannot.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { context, trace } from '@opentelemetry/api';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { freePort } from '../../bench/ports.ts';
import { Durations } from '../../src/telemetry/otel/durations.ts';
import { samplerIn } from '../../src/telemetry/otel/sampler.ts';
import { wantsOtel } from '../../src/telemetry/otel/switch.ts';
import { Variables } from '../../src/telemetry/otel/variables.ts';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { certificateFor } from '../support/nginx.ts';
import { eventually, PINION, ROOT, start } from '../support/processes.ts';
import { ownServer } from '../support/tcl.ts';
import { attributesOf, closed, collector, PARENT, TRACE, traceparent } from './collector.ts';

/** Leaves this process free to be the collector. */
async function echoByCommand(env) {
  const command = start([...PINION, 'run', 'echo', 'text=hello'], env);
  const [stdout, [code]] = await Promise.all([text(command.child.stdout), command.exited]);
  assert.deepEqual([stdout, code], ['hello\n', 0], command.stderr);
  return command.stderr;
}

const withoutTimes = (body) => JSON.parse(JSON.stringify(body).replace(/(UnixNano":)"\d{19}"/g, '$1 0'));

for (const [protocol, Traces, Metrics] of [
  ['http/protobuf', ProtobufTraces, ProtobufMetrics],
  ['http/json', JsonTraces, JsonMetrics],
]) {
  test(`in ${protocol}, Pinion posts what the official SDK posts for the same span and duration`, async (t) => {
    const [ours, theirs] = await Promise.all([collector(t), collector(t)]);
    const server = await ownServer(t, { env: { ...ours.env, OTEL_EXPORTER_OTLP_PROTOCOL: protocol } });
    const before = Date.now();
    await post(server.url, toolCall('nö', {}, { traceparent }));
    await closed(server);
    const [span] = ours.spans();
    const [point] = ours.points('mcp.server.operation.duration');
    const [began, ended] = [span.startTimeUnixNano, span.endTimeUnixNano].map((time) => Number(time) / 1e6);
    assert.ok(before - 100 < began && began < ended && ended < Date.now() + 100);
    assert.ok(Math.abs(point.sum * 1000 - (ended - began)) < 0.01);

    const postAt = ({ posts }, path) => posts.find(({ url }) => url === path);
    const [sent] = postAt(ours, '/v1/metrics').body.resourceMetrics;
    const [{ scope, metrics }] = sent.scopeMetrics;
    const resource = resourceFromAttributes(attributesOf(sent.resource));
    const spanProcessors = [new SimpleSpanProcessor(new Traces({ url: `${theirs.url}/v1/traces` }))];
    const idGenerator = { generateSpanId: () => span.spanId };
    const tracing = new BasicTracerProvider({ resource, spanProcessors, idGenerator });
    const parent = trace.setSpanContext(context.active(), {
      traceId: TRACE,
      spanId: PARENT,
      traceFlags: 1,
      isRemote: true,
    });
    const tracer = tracing.getTracer(scope.name, scope.version);
    tracer.startSpan(span.name, { kind: 1, attributes: span.attributes }, parent).setStatus(span.status).end();
    const exporter = new Metrics({ url: `${theirs.url}/v1/metrics` });
    const metering = new MeterProvider({ resource, readers: [new PeriodicExportingMetricReader({ exporter })] });
    const advice = { explicitBucketBoundaries: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300] };
    metering
      .getMeter(scope.name, scope.version)
      .createHistogram('mcp.server.operation.duration', { unit: 's', description: metrics[0].description, advice })
      .record(point.sum, point.attributes);
    await Promise.all([tracing.shutdown(), metering.shutdown()]);

    for (const path of ['/v1/traces', '/v1/metrics']) {
      const [one, other] = [postAt(ours, path), postAt(theirs, path)];
      assert.equal(one.headers['content-type'], other.headers['content-type']);
      assert.deepEqual(withoutTimes(one.body), withoutTimes(other.body));
    }
  });
}

test("a short command sends all before it exits, as the common and each signal's own variables say", async (t) => {
  const seen = await collector(t);
  const stderr = await echoByCommand({
    OTEL_EXPORTER_OTLP_ENDPOINT: `${seen.url}/base/`,
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${seen.url}/own-metrics`,
    OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20YQ==, team = a ,',
    OTEL_EXPORTER_OTLP_METRICS_HEADERS: 'Team=b',
    OTEL_EXPORTER_OTLP_TRACES_COMPRESSION: 'gzip',
    OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: 'Delta',
    OTEL_SERVICE_NAME: 'mine',
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=other,place=a%2Cb',
  });
  assert.equal(stderr, '');
  const [traces, metrics] = seen.posts.toSorted((one, other) => one.url.localeCompare(other.url));
  const sentAs = ({ url, headers: h }) => [url, h.authorization, h.team, h['content-type'], h['content-encoding']];
  assert.deepEqual(sentAs(traces), ['/base/v1/traces', 'Basic YQ==', 'a', 'application/x-protobuf', 'gzip']);
  assert.deepEqual(sentAs(metrics), ['/own-metrics', 'Basic YQ==', 'b', 'application/json', undefined]);
  const resource = attributesOf(traces.body.resourceSpans[0].resource);
  assert.deepEqual([resource['service.name'], resource.place], ['mine', 'a,b']);
  assert.equal(seen.spans()[0].name, 'tools/call echo');
  assert.equal(metrics.body.resourceMetrics[0].scopeMetrics[0].metrics[0].histogram.aggregationTemporality, 1);
});

test('an interrupted command sends its spans', async (t) => {
  const seen = await collector(t);
  const script = 'script=await tools.echo({text: ""}); await new Promise((resolve) => setTimeout(resolve, 20000))';
  const command = start([...PINION, 'run', 'bin__js_execute', script], seen.env);
  await seen.span('tools/call echo');
  await closed(command);
  assert.equal(seen.spans()[1].attributes['pinion.reason'], 'cancelled');
});

test("a library's handler keeps its trace, and a silent collector does not keep the program alive", async (t) => {
  const program = `const { createPinion } = require(${JSON.stringify(join(ROOT, 'dist/index.cjs'))});
    const handler = () => pinion.call('echo', { text: '' });
    const pinion = createPinion({ tools: [{ name: 'outer', description: 'A', inputSchema: { type: 'object' }, handler }] });
    pinion.call('outer').then(pinion.close);`;
  const [seen, silent] = await Promise.all([collector(t), collector(t, () => true)]);
  const env = { ...seen.env, OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: silent.url, OTEL_EXPORTER_OTLP_TIMEOUT: '3600000' };
  const library = start(['-e', program], env);
  await eventually(() => library.child.exitCode === 0, 'the exit');
  const [inner, outer] = seen.spans();
  assert.deepEqual([inner.name, inner.parentSpanId], ['tools/call echo', outer.spanId]);
  await library.exited;
  assert.match(library.stderr, /^pinion: metrics for .* it had not answered when Pinion closed. [^\n]*\n$/);
});

test('a program that never closes its Pinion sends its spans all the same', async (t) => {
  const seen = await collector(t);
  const program = `require(${JSON.stringify(join(ROOT, 'dist/index.cjs'))}).createPinion().call('echo', { text: '' })`;
  await start(['-e', program], { OTEL_EXPORTER_OTLP_ENDPOINT: seen.url }).exited;
  assert.deepEqual([seen.spans().length, seen.points('pinion.call.duration').length], [1, 1]);
});

test('a collector that is not there is named', async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  const stderr = await echoByCommand({ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url });
  assert.match(stderr, new RegExp(`^pinion: traces for .* at ${url} are being lost: connect ECONNREFUSED.*\\n$`));
});

test("a script's burst of calls loses no span to a collector that is well", async (t) => {
  const seen = await collector(t);
  const env = { ...seen.env, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_BSP_SCHEDULE_DELAY: '1000' };
  const server = await ownServer(t, { env });
  await server.js('for (let n = 0; n < 3000; n++) await tools.echo({ text: "" })');
  await eventually(() => new Set(seen.spans().map(({ spanId }) => spanId)).size === 3001);
  assert.doesNotMatch(server.stderr, /lost/);
});

test('a collector may have its own authority, and ask for a certificate', needsProgram('openssl'), async (t) => {
  const [own, client] = [certificateFor('localhost'), certificateFor('pinion')];
  const seen = await collector(t, undefined, { key: own.key, cert: own.cert, ca: client.cert, requestCert: true });
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: seen.url.replace('127.0.0.1', 'localhost'),
    OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: join(client.folder, 'fullchain.pem'),
    OTEL_EXPORTER_OTLP_CLIENT_KEY: join(client.folder, 'key.pem'),
  };
  assert.match(await echoByCommand(env), /are being lost: self.signed certificate/);
  assert.equal(await echoByCommand({ ...env, OTEL_EXPORTER_OTLP_CERTIFICATE: join(own.folder, 'fullchain.pem') }), '');
  assert.equal(seen.spans().length, 1);
});

test('a variable that cannot be followed is named, without its value, and the call is made', async (t) => {
  const seen = await collector(t);
  const cases = {
    PROTOCOL: ['grpc', /must be http\/protobuf or http\/json, as Pinion has no grpc/],
    ENDPOINT: ['secret.invalid:1', /must be a URL/],
    HEADERS: ['key=secret%0A', /item 1 of .* has a character/],
    CLIENT_KEY: ['-----BEGIN secret', /must name a PEM file/],
  };
  const check = async ([setting, [value, problem]]) => {
    const name = `OTEL_EXPORTER_OTLP_${setting}`;
    const stderr = await echoByCommand({ ...seen.env, OTEL_METRICS_EXPORTER: 'none', [name]: value });
    assert.match(stderr, new RegExp(`^pinion: no traces are exported: .*${name}.*\\n$`));
    assert.match(stderr, problem);
    assert.doesNotMatch(stderr, /secret/);
  };
  await Promise.all(Object.entries(cases).map(check));
  assert.deepEqual(seen.posts, []);
  assert.match(await echoByCommand({ ...seen.env, OTEL_EXPORTER_OTLP_TIMEOUT: '10s' }), /^[^\n]*so 10000 is used.\n$/);
  assert.equal(seen.posts.length, 2);
});

test('only an endpoint or an exporter switches OpenTelemetry on', () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.invalid' };
  for (const env of [endpoint, { OTEL_METRICS_EXPORTER: 'otlp' }]) assert.ok(wantsOtel(env));
  for (const env of [
    { OTEL_SERVICE_NAME: 'a', OTEL_EXPORTER_OTLP_ENDPOINT: '' },
    { ...endpoint, OTEL_SDK_DISABLED: 'TRUE' },
    { ...endpoint, OTEL_TRACES_EXPORTER: 'none', OTEL_METRICS_EXPORTER: 'none' },
  ]) {
    assert.ok(!wantsOtel(env));
  }
});

test("a sampler decides by the trace's id, or by its parent", () => {
  const verdicts = (OTEL_TRACES_SAMPLER) => {
    const sampler = samplerIn(new Variables({ OTEL_TRACES_SAMPLER, OTEL_TRACES_SAMPLER_ARG: '0.25' }));
    const cases = [['b'], ['c'], ['1', { isSampled: true }], ['f', { isSampled: false }]];
    return cases.map(([digit, parent]) => Number(sampler(digit.repeat(32), parent))).join('');
  };
  const names = ['always_on', 'always_off', 'traceidratio'];
  assert.deepEqual(names.map(verdicts), ['1111', '0000', '0101']);
  assert.deepEqual(names.map((name) => `parentbased_${name}`).map(verdicts), ['1110', '0010', '0110']);
});

test('a histogram counts series beyond its limit together', () => {
  const sent = [];
  const durations = new Durations({ send: (batch) => sent.push(batch), close() {} }, new Variables({}), {});
  for (let code = 0; code < 2500; code++) durations.add('mcp.client.operation.duration', { code }, 1);
  durations.flush();
  durations.close();
  const { dataPoints } = sent[0].scopeMetrics[0].metrics[0];
  const { attributes, value } = dataPoints.at(-1);
  assert.deepEqual([dataPoints.length, attributes, value.count], [2001, { 'otel.metric.overflow': true }, 500]);
});

const TROUBLES = {
  'hangs up': [(response) => response.destroy(), /socket hang up|ECONNRESET|no answer within/],
  'is silent': [() => true, /no answer within 300 ms/],
  trickles: [
    (response) =>
      once(response, 'close').then(
        clearInterval.bind(
          null,
          setInterval(() => response.write(' '), 20),
        ),
      ),
    /no answer within 300 ms/,
  ],
  refuses: [(response) => response.writeHead(401).end(), /HTTP 401/],
  'rejects a part': [
    (response) => response.end('{"partialSuccess":{"rejectedSpans":"1","errorMessage":"too old"}}'),
    /it rejected 1: too old/,
  ],
};

for (const [trouble, [answer, reason]] of Object.entries(TROUBLES)) {
  test(`a collector that ${trouble} is reported once, fails no call, and gets spans when it is well`, async (t) => {
    let troubles = 0;
    const seen = await collector(t, (response) => troubles++ < 3 && answer(response));
    const env = {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${seen.url}/key-in-url`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_TIMEOUT: '300',
      OTEL_BSP_SCHEDULE_DELAY: '10',
    };
    const server = await ownServer(t, { env });
    await eventually(async () => {
      assert.equal((await server.call('echo', { text: 'hello' })).text, 'hello');
      return seen.spans().length > 0 && server.stderr.includes('lost');
    });
    await closed(server);
    assert.equal(server.stderr.match(/being lost/g).length, 1);
    assert.match(server.stderr, new RegExp(`${reason.source}|no answer within`));
    assert.doesNotMatch(server.stderr, /key-in-url/);
  });
}

test('a busy collector is tried again, and a slow one gets no more than the queue holds', async (t) => {
  let isBusy = true;
  const seen = await collector(t, (response) => isBusy && response.writeHead(503).end());
  const limits = {
    OTEL_BSP_MAX_QUEUE_SIZE: '20',
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '5',
    OTEL_BSP_SCHEDULE_DELAY: '3600000',
  };
  const env = { ...seen.env, ...limits, OTEL_METRICS_EXPORTER: 'none', OTEL_EXPORTER_OTLP_TIMEOUT: '60000' };
  const server = await ownServer(t, { env });
  for (let serial = 0; serial < 60; serial++) await server.call('echo', { text: '' });
  isBusy = false;
  // Four batches were under way, beside the full queue.
  await eventually(() => seen.spans().length >= 40);
  await closed(server);
  assert.equal(seen.spans().length, 40);
  assert.equal(server.stderr.match(/OTEL_BSP_MAX_QUEUE_SIZE/g).length, 1);
});

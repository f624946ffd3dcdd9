// What the official conformance suite expects to find, by the names that it uses.
import { setTimeout as sleep } from 'node:timers/promises';
import { announce, fault, serve, text } from './wire.mjs';

const image = { type: 'image', mimeType: 'image/png', data: Buffer.from('89504e470d0a1a0a', 'hex').toString('base64') };
const embedded = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded' } });
const form = (properties, message = 'Well?') => ({
  method: 'elicitation/create',
  params: { message, requestedSchema: { type: 'object', properties } },
});
const named = form({ name: { type: 'string' } });
const sample = (words = 'Hello') => ({
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: { type: 'text', text: words } }], maxTokens: 10 },
});
const roots = { method: 'roots/list', params: {} };
const asks = (questions, state) => async (_, context) =>
  text(`state-ok ${JSON.stringify(await context.ask(questions, state))}`);
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const inSteps = (report) => async (_, context) => {
  for (const step of [0, 50, 100]) await sleep(20, report(context, step));
  return text('Done');
};

const prompts = {
  test_simple_prompt: () => text('Simple').content,
  test_prompt_with_arguments: ({ arg1, arg2 }) => text(`arg1='${arg1}', arg2='${arg2}'`).content,
  test_prompt_with_embedded_resource: ({ resourceUri }) => [embedded(resourceUri)],
  test_prompt_with_image: () => [image],
  test_input_required_result_prompt: async (_, context) =>
    text(await context.ask({ user_context: form({ context: { type: 'string' } }) })).content,
};
const resources = {
  'test://static-text': { mimeType: 'text/plain', text: 'Static' },
  'test://static-binary': { mimeType: 'image/png', blob: image.data },
  'test://watched-resource': { mimeType: 'text/plain', text: 'Watched' },
};

function grows(items, kind) {
  return () => {
    items[`added${Object.keys(items).length}`] = () => text('Added');
    announce(`notifications/${kind}/list_changed`);
    return text('Changed');
  };
}

const tools = {
  test_simple_text: () => text('Simple'),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ ...image, type: 'audio', mimeType: 'audio/wav' }] }),
  test_embedded_resource: () => ({ content: [embedded('test://embedded-resource')] }),
  test_multiple_content_types: () => ({ content: [...text('Mixed').content, image, embedded('test://mixed')] }),
  test_error_handling: () => ({ ...text('Failed'), isError: true }),
  test_tool_with_logging: inSteps((context, step) => context.log(`At ${step}`)),
  test_logging_tool: inSteps((context, step) => context.log(`At ${step}`)),
  test_tool_with_progress: inSteps((context, step) => context.progress(step, 100)),
  test_sampling: ({ prompt }, context) => asks({ answer: sample(prompt) })({}, context),
  test_elicitation: ({ message }, context) =>
    asks({ answer: form({ username: { type: 'string' }, email: { type: 'string' } }, message) })({}, context),
  test_elicitation_sep1034_defaults: asks({
    answer: form({
      name: { type: 'string', default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asks({
    answer: form({
      untitledSingle: { type: 'string', enum: ['option1', 'option2'] },
      titledSingle: { type: 'string', oneOf: titled('value1', 'value2') },
      legacyEnum: { type: 'string', enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
      untitledMulti: { type: 'array', items: { type: 'string', enum: ['option1', 'option2'] } },
      titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2') } },
    }),
  }),
  test_missing_capability: asks({ answer: sample() }),
  test_streaming_elicitation: asks({ answer: named }),
  test_input_required_result_elicitation: asks({ user_name: named }),
  test_input_required_result_sampling: asks({ capital_question: sample() }),
  test_input_required_result_list_roots: asks({ client_roots: roots }),
  test_input_required_result_request_state: asks({ confirm: form({ ok: { type: 'boolean' } }) }, 'state'),
  test_input_required_result_tampered_state: asks({ confirm: form({ ok: { type: 'boolean' } }) }, 'state'),
  test_input_required_result_multiple_inputs: asks(
    { user_name: named, greeting: sample(), client_roots: roots },
    'state',
  ),
  test_input_required_result_capabilities: (_, context) =>
    asks({ answer: context.capabilities.elicitation ? named : sample() })({}, context),
  async test_input_required_result_multi_round(_, context, { requestState }) {
    if (requestState !== 'second') await context.ask({ step1: named }, 'first');
    return text(await context.ask({ step2: form({ color: { type: 'string' } }) }, 'second'));
  },
  test_trigger_prompt_change: grows(prompts, 'prompts'),
  touch({ uri }) {
    announce('notifications/resources/updated', { uri });
    return text('Touched');
  },
};
tools.test_trigger_tool_change = grows(tools, 'tools');

tools.json_schema_2020_12_tool = (args) => text(args);
const inputSchemas = {
  json_schema_2020_12_tool: JSON.parse(`{
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
      "address": {
        "$anchor": "addressDef",
        "type": "object",
        "properties": { "street": { "type": "string" }, "city": { "type": "string" } }
      }
    },
    "properties": {
      "name": { "type": "string" },
      "address": { "$ref": "#/$defs/address" },
      "contactMethod": { "type": "string", "enum": ["phone", "email"] },
      "phone": { "type": "string" },
      "email": { "type": "string" }
    },
    "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
    "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
    "then": { "required": ["phone"] },
    "else": { "required": ["email"] },
    "additionalProperties": false
  }`),
};
const described = (name) => ({ name, description: name, inputSchema: inputSchemas[name] ?? { type: 'object' } });

serve(process.argv[2], tools, {
  'tools/list': () => ({ tools: Object.keys(tools).map(described) }),
  'prompts/list': () => ({ prompts: Object.keys(prompts).map((name) => ({ name, description: name })) }),
  'prompts/get': async (params, context) => ({
    messages: (await prompts[params.name](params.arguments, context)).map((content) => ({ role: 'user', content })),
  }),
  'resources/list': () => ({ resources: Object.keys(resources).map((uri) => ({ uri, name: uri, description: uri })) }),
  'resources/templates/list': () => ({
    resourceTemplates: [{ uriTemplate: 'test://template/{id}/data', name: 'data' }],
  }),
  'resources/read'({ uri }) {
    const id = /^test:\/\/template\/(.*)\/data$/.exec(uri)?.[1];
    if (!id && !resources[uri])
      throw fault(process.argv[2] === 'modern' ? -32602 : -32002, 'Resource not found', { uri });
    return { contents: [{ uri, ...(resources[uri] ?? { text: `Data for ${id}` }) }] };
  },
  'completion/complete': ({ argument }) => ({ completion: { values: [`${argument.value}is`] } }),
});

// A scripted model, which speaks each provider's API as far as its host needs.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const typed = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
const untyped = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

/** `tools` names what a request offers, `resultOf` finds what the model is told of a call, and `answer` makes one. */
export const ANTHROPIC = {
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  resultOf: ({ messages }, id) => messages.flatMap(({ content }) => content).find((block) => block.tool_use_id === id),
  answer({ model }, call) {
    const usage = { input_tokens: 10, output_tokens: 1 };
    const block = call ? { type: 'tool_use', id: call.id, name: call.name, input: {} } : { type: 'text', text: '' };
    const delta = call
      ? { type: 'input_json_delta', partial_json: JSON.stringify(call.args) }
      : { type: 'text_delta', text: 'done' };
    const id = `message_${call?.id}`;
    return typed([
      { type: 'message_start', message: { id, type: 'message', role: 'assistant', model, content: [], usage } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ]);
  },
};

export const RESPONSES = {
  tools: ({ tools = [] }) => tools.flatMap((tool) => tool.tools ?? tool).map(({ name, type }) => name ?? type),
  resultOf: ({ input }, id) =>
    input.find((item) => item.type === 'function_call_output' && item.call_id === id)?.output,
  answer(_request, call) {
    const item = call
      ? {
          type: 'function_call',
          call_id: call.id,
          namespace: 'mcp__pinion',
          name: call.name,
          arguments: JSON.stringify(call.args),
        }
      : { type: 'message', role: 'assistant', id: 'm', content: [{ type: 'output_text', text: 'done' }] };
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
    return typed([
      { type: 'response.created', response: { id: 'r' } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: 'r', usage } },
    ]);
  },
};

export const GEMINI = {
  tools: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
  resultOf: ({ contents }) => contents.findLast(({ parts }) => parts.some((part) => part.functionResponse))?.parts,
  answer(_request, call) {
    const parts = [call ? { functionCall: call } : { text: 'done' }];
    const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 };
    return untyped([{ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }], usageMetadata }]);
  },
};

export const CHAT = {
  tools: ({ tools = [] }) => tools.map((tool) => tool.function.name),
  // This API has no image in a tool's message, so one follows it.
  resultOf: ({ messages }, id) => messages.slice(messages.findIndex((message) => message.tool_call_id === id)),
  answer(_request, call) {
    const chunk = (delta, finish_reason) => ({ id: 'c', model: 'm', choices: [{ index: 0, delta, finish_reason }] });
    const named = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const said = call
      ? { tool_calls: [{ index: 0, id: call.id, type: 'function', function: named }] }
      : { content: 'done' };
    const chunks = [chunk({ role: 'assistant', ...said }, null), chunk({}, call ? 'tool_calls' : 'stop')];
    return `${untyped(chunks)}data: [DONE]\n\n`;
  },
};

/**
 * `script` gets the first request that offers tools. Its `call(name, args)` has the model call a tool, and gives what
 * the model is then told, as JSON. The model says "done" when the script ends. Returns the model's URL.
 */
export async function scriptedModel(t, api, script) {
  let request;
  let answer;
  let onRequest;
  let calls = 0;
  const nextRequest = () => new Promise((resolve) => (onRequest = resolve));
  const model = {
    tools: () => api.tools(request),
    async call(name, args) {
      const id = `call_${++calls}`;
      const next = nextRequest();
      answer({ id, name, args });
      await next;
      return JSON.stringify(api.resultOf(request, id));
    },
  };
  const server = createServer(async (incoming, response) => {
    const body = await json(incoming).catch(() => ({}));
    if (/count_?tokens/i.test(incoming.url)) return response.end('{"input_tokens":10,"totalTokens":10}');
    const send = (call) => response.writeHead(200, { 'Content-Type': 'text/event-stream' }).end(api.answer(body, call));
    if (api.tools(body).length === 0) return send();
    [request, answer] = [body, send];
    onRequest();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  nextRequest()
    .then(() => script(model, JSON.stringify(request)))
    .finally(() => answer());
  return `http://127.0.0.1:${server.address().port}`;
}

// A hand-written stdio server of either era, for the children in this folder.
import { createInterface } from 'node:readline';

const IO = 'io.modelcontextprotocol/';

export const text = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
});
export const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
export const fault = (code, message, data) => Object.assign(new Error(message), { code, data });
export const cancelled = [];

const listeners = new Set();
const answers = new Map();
let isModern = false;

export function announce(method, params = {}) {
  if (!isModern) write({ method, params });
  for (const id of listeners) write({ method, params: { ...params, _meta: { [`${IO}subscriptionId`]: id } } });
}

function contextOf({ _meta = {}, inputResponses = {} }) {
  return {
    meta: _meta,
    capabilities: _meta[`${IO}clientCapabilities`],
    progress: (progress, total) =>
      _meta.progressToken === undefined ||
      write({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress, total } }),
    log: (data) =>
      (isModern && !_meta[`${IO}logLevel`]) ||
      write({ method: 'notifications/message', params: { level: 'info', data } }),
    /** Gives the answers by key. In the stateless era it throws the questions, unless the request has the answers. */
    async ask(questions, requestState = undefined) {
      if (isModern && Object.keys(questions).every((key) => key in inputResponses)) return inputResponses;
      if (isModern) throw { resultType: 'input_required', inputRequests: questions, requestState };
      const asked = Object.entries(questions).map(async ([key, question]) => {
        const id = `question${answers.size}`;
        const { result, error } = await new Promise(
          (resolve) => answers.set(id, resolve) && write({ id, ...question }),
        );
        if (error) throw fault(error.code, error.message);
        return [key, result];
      });
      return Object.fromEntries(await Promise.all(asked));
    },
  };
}

/** `methods` may replace any of the usual ones. */
export function serve(era, tools, methods = {}) {
  isModern = era === 'modern';
  const capabilities = { tools: { listChanged: true }, logging: {} };
  if (methods['prompts/list'])
    Object.assign(capabilities, { prompts: { listChanged: true }, resources: { subscribe: true }, completions: {} });
  const usual = isModern
    ? {
        'server/discover': () => ({ supportedVersions: ['2026-07-28'], capabilities }),
        'subscriptions/listen': (_params, _context, id) => new Promise(() => listeners.add(id)),
      }
    : {
        initialize: () => ({
          protocolVersion: '2025-11-25',
          capabilities,
          serverInfo: { name: 'child', version: '1' },
        }),
        ...Object.fromEntries(
          ['ping', 'logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'].map((name) => [
            name,
            () => ({}),
          ]),
        ),
      };
  const all = {
    ...usual,
    'tools/list': () => ({
      tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema: { type: 'object' } })),
    }),
    'tools/call': (params, context, id) => tools[params.name](params.arguments, context, params, id),
    ...methods,
  };
  return createInterface({ input: process.stdin }).on('line', async (line) => {
    const message = JSON.parse(line);
    const { id, method, params = {} } = message;
    if (method === undefined) return answers.get(id)?.(message);
    if (method === 'notifications/cancelled') listeners.delete(params.requestId) || cancelled.push(params.requestId);
    if (id === undefined) return;
    try {
      if (!all[method]) throw fault(-32601, 'Method not found');
      const result = await all[method](params, contextOf(params), id);
      write({ id, result: isModern ? { resultType: 'complete', ...result } : result });
    } catch (thrown) {
      write(
        thrown.resultType
          ? { id, result: thrown }
          : { id, error: { code: thrown.code ?? -32603, message: thrown.message, data: thrown.data } },
      );
    }
  });
}

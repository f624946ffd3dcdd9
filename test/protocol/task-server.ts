// Pinion with the tools that the conformance suite's task scenarios call.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArguments } from '../../src/cli/arguments.ts';
import { serve, serveStdio } from '../../src/cli/commands/serve.ts';
import { PINION } from '../../src/compat/presets.ts';
import { loadSettings } from '../../src/config/settings.ts';
import { McpError } from '../../src/core/errors.ts';
import { errorResult, textResult } from '../../src/core/result.ts';

const tool = (name, handler, more = {}) => ({
  name,
  description: name,
  inputSchema: { type: 'object' },
  right: 'basic',
  handler,
  ...more,
});
const task = (name, handler) => tool(name, handler, { needsTask: true });
const question = (message) => ({
  method: 'elicitation/create',
  params: {
    mode: 'form',
    message,
    requestedSchema: { type: 'object', properties: { name: { type: 'string' }, confirm: { type: 'boolean' } } },
  },
});

const toolsFor = (pipeline) => [
  tool('greet', ({ name }) => textResult(`Hello, ${name}!`)),
  task('slow_compute', async ({ seconds = 0, label = '' }, { signal }) => {
    await sleep(1000 * seconds, undefined, { signal });
    return textResult(`Computed ${label}`);
  }),
  task('failing_job', async (_, { client }) => {
    // Pinion runs any tool for a client without tasks, so a tool that will not has to say so itself.
    const requiredCapabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
    if (!client.run) throw new McpError(-32021, 'This runs only as a task.', { requiredCapabilities });
    await sleep(200);
    return errorResult('The job failed.');
  }),
  task('protocol_error_job', () => Promise.reject(new McpError(-32603, 'The job broke.'))),
  task('confirm_delete', async ({ filename }, { client }) => {
    const { sure } = await client.ask({ sure: question(`Delete ${filename}?`) });
    return textResult(`${sure.content?.confirm ? 'Deleted' : 'Kept'} ${filename}`);
  }),
  task('multi_input', async (_, { client }) => {
    const { one, two } = await client.ask({ one: question('One?'), two: question('Two?') });
    return textResult(`${one.content.name} ${two.content.name}`);
  }),
  tool('test_tool_with_task', async (_, context) => {
    // A stateless request can take a question only once it has been found to wait.
    await sleep(1);
    const { user_name } = await context.client.ask({ user_name: question('Your name?') });
    return (await pipeline.runs()).background('greet', { name: user_name.content.name }, context);
  }),
];

const { flags, words } = parseArguments(process.argv.slice(2));
const preset = { ...PINION, prepare: async ({ registry, pipeline }) => registry.add(toolsFor(pipeline)) };
const invocation = { flags, words: [], preset, settings: await loadSettings(flags, process.env) };
process.exit(await (words[0] === 'serve' ? serve : serveStdio)(invocation));

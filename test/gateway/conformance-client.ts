// What the conformance suite runs as its client: Pinion, with the suite's server as its child, driven over stdio.
import { StdioCaller } from '../support/callers.ts';
import { folderWith } from '../support/gateway.ts';
import { IO, modern, request, toolCall } from '../support/messages.ts';
import { PINION } from '../support/processes.ts';
import { logIn } from '../support/sign-in.ts';

const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? '';
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const oauth = {
  client_id: context.client_id,
  client_secret: context.client_secret,
  private_key: context.private_key_pem,
  grant: scenario.includes('client-credentials') ? 'client_credentials' : undefined,
  client_metadata_url: 'https://conformance-test.local/client-metadata.json',
};
const folder = folderWith({ suite: { format: 3, url: process.argv.at(-1), prefix: '', auto_start: false, oauth } });
const caller = new StdioCaller([...PINION, '--privileged', `--data-dir=${folder}`]);
const askOnce = async (message) =>
  (await caller.ask(modern(message, { [`${IO}clientCapabilities`]: { elicitation: {} } }))).result;

/** As a user would who signs in whenever Pinion says to, with no limit of their own. */
async function ask(message) {
  for (;;) {
    const result = await askOnce(message);
    if (!result?.isError || !result.content[0].text.includes('pinion mcp login suite')) return result;
    const { stdout, stderr } = await logIn(folder, 'suite');
    if (!stdout.includes('Signed in')) throw new Error(stderr);
  }
}

/** As a user would who accepts each form as it is offered. */
function accept({ params }) {
  const fields = Object.entries(params.requestedSchema?.properties ?? {});
  return {
    action: 'accept',
    content: Object.fromEntries(fields.map(([name, field]) => [name, field.default ?? true])),
  };
}

async function call({ name, arguments: args }, meanwhile) {
  for (let result = await ask(toolCall(name, args)); result?.inputRequests; ) {
    await meanwhile?.();
    const inputResponses = Object.fromEntries(
      Object.entries(result.inputRequests).map(([key, question]) => [key, accept(question)]),
    );
    result = await ask(
      request('tools/call', { name, arguments: args, inputResponses, requestState: result.requestState }),
    );
  }
}

const connected = await ask(toolCall('sbin__mcp_connect', { server_id: 'suite' }));
if (connected.isError) throw new Error(connected.content[0].text);
const listing = (await ask(toolCall('bin__list_tools', { server: 'suite', format: 'simple' }))).content[0].text;
const names = listing.startsWith('[') ? JSON.parse(listing) : [];
const given = context.toolCalls;
const unrelated = names.find((name) => name.endsWith('unrelated'));
for (const each of given ?? names.map((name) => ({ name, arguments: { a: 1, b: 2, region: 'here', id: 'one' } }))) {
  await call(each, unrelated && (() => call({ name: unrelated })));
}
for (const { uri } of (await ask(request('resources/list'))).resources) await ask(request('resources/read', { uri }));
for (const { name } of (await ask(request('prompts/list'))).prompts) await ask(request('prompts/get', { name }));
caller.server.child.stdin.end();
await caller.server.exited;

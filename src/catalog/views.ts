// How the catalog tools show a tool. The field names are those of tcl-mcp-server.

import { type JsonObject, scalarText } from '../base/json.ts';
import { isRequired, propertiesOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { loadSignatures } from './lazy.ts';

const PREVIEW_LENGTH = 200;
const NAMESPACES: Record<string, string> = {
  core: 'Built-in tools without a prefix',
  bin: 'System tools',
  sbin: 'Administration',
  docs: 'Documentation',
  xmcp: 'Tools of other MCP servers',
};

export interface ParameterView {
  name: string;
  type_name: string;
  required: boolean;
  description: string;
}

/** `core` holds the built-in tools that have no prefix. */
export function namespaceOf({ name, origin }: Tool): string {
  if (origin?.kind === 'member') return 'xmcp';
  const [prefix, second] = name.split('__');
  if (prefix === 'user') return `user:${second}`;
  return second === undefined ? 'core' : (prefix as string);
}

export function sourceOf({ origin }: Tool): string {
  if (origin === undefined) return 'system';
  return origin.kind === 'script' ? `user_${origin.language}` : 'external_mcp';
}

export function parametersOf({ inputSchema }: Tool): ParameterView[] {
  return propertiesOf(inputSchema).map(([name, { type = 'any', description = '' }]) => ({
    name,
    type_name: [type].flat().map(scalarText).join(' or '),
    required: isRequired(inputSchema, name),
    description: scalarText(description),
  }));
}

export function summary(tool: Tool, withSchema: boolean): JsonObject {
  const { name, description, inputSchema } = tool;
  const parameters = propertiesOf(inputSchema).length;
  return {
    mcp_name: name,
    description,
    source: sourceOf(tool),
    parameters,
    schema: withSchema ? inputSchema : undefined,
  };
}

/** Only an administrator gets a tool's whole script. */
export function details(tool: Tool, isAdmin: boolean, maySeeSource: boolean = isAdmin): JsonObject {
  const { name, origin } = tool;
  const common = {
    ...summary(tool, true),
    outputSchema: tool.outputSchema,
    signature: loadSignatures().fullSignature(tool),
    namespace: namespaceOf(tool),
    parameters: parametersOf(tool),
  };
  if (origin === undefined) return { ...common, system_info: { type: 'builtin', privileged: tool.right === 'admin' } };
  if (origin.kind === 'member') {
    return { ...common, mcp_info: { server_id: origin.group, original_name: origin.name, mapped_path: name } };
  }
  const { language, script, author } = origin;
  if (!maySeeSource) return { ...common, tcl_info: { language, script_length: script.length } };
  // Cut by code points, so that no surrogate pair is split.
  const script_preview = [...script.slice(0, 2 * PREVIEW_LENGTH)].slice(0, PREVIEW_LENGTH).join('');
  return {
    ...common,
    author: isAdmin ? author : undefined,
    tcl_info: { language, script_length: script.length, script_preview, script: isAdmin ? script : undefined },
  };
}

export function namespaces(tools: Tool[]): JsonObject {
  const counts = new Map<string, number>();
  for (const namespace of tools.map(namespaceOf)) counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
  const rows = [...counts].map(([namespace, tool_count]) => ({
    namespace,
    tool_count,
    description: NAMESPACES[namespace] ?? `Tools of ${namespace.replace('user:', 'the user ')}`,
  }));
  return { namespaces: rows, total_namespaces: rows.length };
}

export function byServer(tools: Tool[]): JsonObject {
  const groups = new Map<string, JsonObject[]>();
  for (const tool of tools) {
    if (tool.origin?.kind !== 'member') continue;
    const group = groups.get(tool.origin.group) ?? [];
    group.push({ name: tool.origin.name, ...summary(tool, true) });
    groups.set(tool.origin.group, group);
  }
  const servers = [...groups].map(([server_id, tools]) => ({ server_id, tool_count: tools.length, tools }));
  return { external_mcp_servers: servers, total_servers: servers.length, total_tools: tools.length };
}

import { type Tool, type ToolResult, textResult } from './tool.ts';

export const echoTool: Tool<{ text: string }> = {
  name: 'echo',
  title: 'Echo',
  description: 'Returns the text it is given.',
  inputSchema: {
    type: 'object',
    properties: { text: { type: 'string', description: 'The text to return' } },
    required: ['text'],
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
  right: 'basic',
  handler: ({ text }: { text: string }): ToolResult => textResult(text),
};

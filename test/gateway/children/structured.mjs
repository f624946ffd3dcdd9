// A child whose one tool gives its arguments back, as structured content only.
import { serve } from './wire.mjs';

const inputSchema = { type: 'object', properties: { u: { type: ['string', 'number'] } } };

serve(
  'legacy',
  { mirror: (args) => ({ content: [], structuredContent: args }) },
  { 'tools/list': () => ({ tools: [{ name: 'mirror', inputSchema }] }) },
);

// A child that lists the tools in the JSON file that is its argument. Only `a` can be called.
import { readFileSync } from 'node:fs';
import { serve } from './wire.mjs';

const tools = JSON.parse(readFileSync(process.argv[2], 'utf8'));

serve('legacy', { a: () => ({ content: [{ type: 'text', text: 'called' }] }) }, { 'tools/list': () => ({ tools }) });

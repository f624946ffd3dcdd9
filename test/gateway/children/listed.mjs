// A child that lists the tools in the JSON file that is its argument.
import { readFileSync } from 'node:fs';
import { serve } from './wire.mjs';

const tools = JSON.parse(readFileSync(process.argv[2], 'utf8'));

serve('legacy', {}, { 'tools/list': () => ({ tools }) });

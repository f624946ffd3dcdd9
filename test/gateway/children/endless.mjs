// A child that goes on for as long as it is told. Its arguments are its era, its pages of tools, and their length.
import { serve, text } from './wire.mjs';

const [era, pages = 1, pageLength = 0] = process.argv.slice(2);
const OWN = ['rounds', 'complain'].map((name) => ({ name }));

serve(
  era,
  {
    /** Asks a question in each round but the last. */
    rounds({ count }, _context, { requestState = '1' }) {
      if (Number(requestState) === count) return text('answered');
      const inputRequests = { roots: { method: 'roots/list' } };
      throw { resultType: 'input_required', inputRequests, requestState: String(Number(requestState) + 1) };
    },
    complain({ lines }) {
      console.error(lines.join('\n'));
      return text('done');
    },
  },
  {
    'tools/list'({ cursor = '1' }) {
      const numbered = Array.from({ length: Number(pageLength) }, (_, n) => ({ name: `t${cursor}_${n}` }));
      const nextCursor = Number(cursor) < Number(pages) ? String(Number(cursor) + 1) : undefined;
      return { tools: numbered.length > 0 ? numbered : OWN, nextCursor };
    },
  },
);

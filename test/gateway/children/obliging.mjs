// A child whose tool `give` gives the result that it is asked for, and whose tool `show` gives its arguments as text.
import { serve, text } from './wire.mjs';

serve('legacy', { give: (result) => result, show: text });

// Most scripts show at a glance how they end, and need not be divided into tokens.

const STATEMENT = /^\s*(?:[({#]|(?:if|for|while|do|switch|try|with|const|let|var|throw|import|using)\b)/;
/** Signs of a second statement, a function that may need calling, or a value that says nothing. */
const NOT_PLAIN = /[;\n\u2028\u2029]|=>|function|class|export|return|using|console|set[TI]|globalThis|use strict/;

/** Whether `return` before the script is all that it needs. */
export const isOneExpression = (script: string): boolean => !NOT_PLAIN.test(script) && !STATEMENT.test(script);

/** Whether the text from `start` on closes no block and no string that began before it. */
function isClosed(text: string, start: number): boolean {
  let depth = 0;
  let openQuotes = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '{') depth++;
    else if (character === '}') depth--;
    else if (character === '"') openQuotes ^= 1;
    else if (character === "'") openQuotes ^= 2;
    else if (character === '`') openQuotes ^= 4;
  }
  return depth === 0 && openQuotes === 0;
}

/** Whether the script ends with `return` or a log, and so needs nothing. */
export function endsPlainly(script: string): boolean {
  const code = script.trimEnd();
  const line = code.lastIndexOf('\n') + 1;
  if (code.includes('export') || code.includes('/', line)) return false;
  let last = Math.max(line, code.lastIndexOf(';', code.length - 2) + 1);
  while (code[last] === ' ' || code[last] === '\t') last++;
  const isLog = code.startsWith('console.log(', last) && !code.includes('main');
  return (isLog || code.startsWith('return ', last)) && isClosed(code, last);
}

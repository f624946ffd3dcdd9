import { readFileSync } from 'node:fs';
import { builtFile } from '../base/product.ts';

/** The build makes the page from browser/, with a policy that allows only its own script and style. */
export function consolePage(): { headers: [string, string][]; html: string } {
  const { policy, html } = JSON.parse(readFileSync(builtFile('console.json'), 'utf8'));
  return {
    html,
    headers: [
      ['Content-Type', 'text/html; charset=utf-8'],
      ['Content-Security-Policy', policy],
      ['X-Content-Type-Options', 'nosniff'],
      ['Referrer-Policy', 'no-referrer'],
      ['Cache-Control', 'no-store'],
    ],
  };
}

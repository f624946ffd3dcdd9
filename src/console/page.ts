import { readFileSync } from 'node:fs';
import { builtFile } from '../base/product.ts';

const POLICY: string[] = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  'img-src data:',
  'media-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

/** The build makes the page from browser/. It only names its script and its style, which are under /console/. */
export function consolePage(): { headers: [string, string][]; html: string } {
  return {
    html: readFileSync(builtFile('console/index.html'), 'utf8'),
    headers: [
      ['Content-Type', 'text/html; charset=utf-8'],
      ['Content-Security-Policy', POLICY.join('; ')],
      ['X-Content-Type-Options', 'nosniff'],
      ['Referrer-Policy', 'no-referrer'],
      ['Cache-Control', 'no-store'],
    ],
  };
}

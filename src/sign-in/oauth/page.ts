// The few pages that a browser sees while it signs in.
import { PAGE_STYLE } from '../../base/page-style.ts';

export const PAGE_HEADERS: [name: string, value: string][] = [
  ['Content-Type', 'text/html; charset=utf-8'],
  ['Content-Security-Policy', "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"],
  ['Cache-Control', 'no-store'],
  // With no-referrer, a browser would post the form with `Origin: null`.
  ['Referrer-Policy', 'same-origin'],
  ['X-Content-Type-Options', 'nosniff'],
];

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** The arguments are plain text. The button posts to the page's own address. */
export function page(title: string, paragraphs: string[], button?: string): string {
  const form =
    button === undefined
      ? ''
      : `<form method="post" class="buttons"><button type="submit">${escaped(button)}</button></form>`;
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${escaped(title)} - Pinion</title><style>${PAGE_STYLE}</style>
<main><p class="faint">Pinion</p><h1>${escaped(title)}</h1>${paragraphs.map((text) => `<p>${escaped(text)}</p>`).join('')}${form}</main></html>`;
}

export const signedInPage = (id: string): string => page(`Signed in to ${id}`, ['You can close this page.']);

export const failedPage = (id: string, { message }: Error): string =>
  page('Not signed in', [`The sign-in to ${id} failed: ${message}.`]);

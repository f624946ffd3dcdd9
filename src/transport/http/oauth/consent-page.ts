// The pages that a person sees while a client signs in, which have no script and load nothing.
import { createHash } from 'node:crypto';
import { isLoopbackRedirect, redirectHost } from '../../../auth/oauth/redirects.ts';
import { PAGE_STYLE } from '../../../base/page-style.ts';
import type { Right } from '../../../core/rights.ts';
import type { Header } from '../engine.ts';

/** The policy has no form-action: browsers apply that to every later redirect, and a client's callback may make more. */
const POLICY: string = [
  "default-src 'none'",
  `style-src 'sha256-${createHash('sha256').update(PAGE_STYLE).digest('base64')}'`,
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join('; ');

export const PAGE_HEADERS: readonly Header[] = [
  ['Content-Type', 'text/html; charset=utf-8'],
  ['Content-Security-Policy', POLICY],
  ['X-Frame-Options', 'DENY'],
  ['X-Content-Type-Options', 'nosniff'],
  // With no-referrer, the form would be posted with "Origin: null".
  ['Referrer-Policy', 'same-origin'],
  ['Cache-Control', 'no-store'],
];

const MEANINGS: Record<Right, string> = {
  basic: 'Run sandboxed scripts and saved tools',
  gateway: 'Use the servers behind this one',
  shell: 'Run commands, and read and write files',
  admin: 'Add and remove tools and servers',
  metrics: 'See which tools and servers everyone uses, and how much',
};

export interface ConsentView {
  server: string;
  clientName: string;
  /** The host of the client's metadata document, if it has one. */
  publisher: string | undefined;
  redirectUri: string;
  rights: readonly Right[];
  problem: string | undefined;
}

const escaped = (text: string): string => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function page(title: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Pinion</title>
<style>${PAGE_STYLE}</style>
<main>${body}</main>
</html>
`;
}

export function consentPage({ server, clientName, publisher, redirectUri, rights, problem }: ConsentView): string {
  const isLocal = isLoopbackRedirect(redirectUri) || !/^https:/i.test(redirectUri);
  const source = publisher ? `The client's name comes from ${escaped(publisher)}.` : 'The client chose its own name.';
  const items = rights.map((right) => `<li>${MEANINGS[right]} <span class="faint">(${right})</span></li>`);
  return page(
    'Connect a client',
    `
<p class="faint">Pinion at ${escaped(server)}</p>
<h1>Connect <bdi>${escaped(clientName)}</bdi>?</h1>
<p class="destination">Access goes to ${isLocal ? 'a program on your computer, at' : 'the site'}
<strong>${escaped(redirectHost(redirectUri))}</strong></p>
<p class="faint">${source} Go on only if you have just asked it to connect.</p>
<h2>As far as your token allows, it may</h2>
<ul>${items.join('')}</ul>
<form method="post">
<label for="token">Your Pinion token</label>
<input id="token" name="token" type="password" placeholder="pinion_…" autocomplete="off" required autofocus>
${problem ? `<p role="alert">${escaped(problem)}</p>` : ''}
<p class="faint">Make one with <code>pinion token create</code>. The client never sees it.</p>
<div class="buttons">
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</div>
</form>
`,
  );
}

/** `back` tells the client of the problem. */
export function problemPage(problem: string, back?: string): string {
  const link = back ? `<p><a href="${escaped(back)}">Go back to ${escaped(redirectHost(back))}</a></p>` : '';
  return page(
    'Not connected',
    `<p class="faint">Pinion</p><h1>The client was not connected</h1><p role="alert">${escaped(problem)}</p>${link}`,
  );
}

// What a browser is told at each address under /sign-in/.

import type { Report } from '../core/occurrence.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Server } from '../gateway/server.ts';
import { redact } from '../gateway/settings/secrets.ts';
import type { HttpCall } from '../transport/http/engine.ts';
import type { Site } from '../transport/http/site.ts';
import { DOCUMENT_PATH, LINK_PATH, ownDocumentAt } from './commands.ts';
import { followLink, hasFlow, hasLink, takeRedirect } from './oauth/linked-login.ts';
import { failedPage, PAGE_HEADERS, page, signedInPage } from './oauth/page.ts';
import type { SignInRecord } from './oauth/record.ts';
import { SIGN_IN_MS } from './oauth/settings.ts';
import type { SignIn } from './oauth/sign-in.ts';
import { type HttpCallers, nameOf, type SignIns, shownName } from './sign-ins.ts';

const CALLBACK_PATH = '/sign-in/callback';
const FILE_NAME = /^[\da-f]{32}$/;

interface PageResponse {
  status: number;
  headers: [name: string, value: string][];
  body: string;
}

interface FoundSignIn {
  server: Server;
  signIn: SignIn;
  record: SignInRecord;
}

const html = (status: number, body: string): PageResponse => ({ status, headers: PAGE_HEADERS, body });

const GONE: PageResponse = html(
  404,
  page('This link does not work', ['It has been used, or is more than ten minutes old. Ask for a new one.']),
);

const cookieName = (signIn: SignIn): string => `pinion-sign-in-${nameOf(signIn)}`;

function failure({ config }: Server, { message }: Error): PageResponse {
  return html(400, failedPage(config.id, new Error(redact(message, config))));
}

function question({ server, signIn, record: { credential } }: FoundSignIn): PageResponse {
  const { id, url } = signIn.target;
  const account = `your account at ${url.host}`;
  if (credential === undefined) {
    const shared = `Everyone who may use the server ${id} through this Pinion will act with ${account}.`;
    return html(200, page(`Sign in to ${id} for everyone`, [shared], 'Continue'));
  }
  const name = shownName(credential);
  const paragraphs = [
    `Whoever holds the Pinion credential “${name}” will act with ${account}.`,
    'If that is not you, or if someone sent you this link, close this page.',
    server.config.openapi || (server.catalog && !server.catalog.isBorrowed)
      ? []
      : 'The names of the tools that you get there may be shown to other callers.',
  ];
  return html(200, page(`Sign in to ${id} as ${name}`, paragraphs.flat(), `I am ${name}. Continue`));
}

export class WebPages implements Site {
  readonly #signIns: SignIns;
  readonly #gateway: Gateway;
  readonly #callers: HttpCallers;
  readonly #document: string | undefined;
  readonly #report: Report | undefined;

  constructor(signIns: SignIns, gateway: Gateway, callers: HttpCallers, publicUrl: string, report?: Report) {
    this.#report = report;
    this.#signIns = signIns;
    this.#gateway = gateway;
    this.#callers = callers;
    this.#document = ownDocumentAt(publicUrl);
  }

  async handle(call: HttpCall): Promise<void> {
    const { status, headers, body } = await this.#answer(call);
    call.send(status, headers, body);
  }

  async #answer(request: HttpCall): Promise<PageResponse> {
    const { method, path } = request;
    if (method === 'GET' && path === DOCUMENT_PATH && this.#document) return this.#clientDocument(this.#document);
    if (method === 'GET' && path === CALLBACK_PATH) return this.#callback(request);
    if (!path.startsWith(LINK_PATH)) return GONE;
    const [id, name, secret = ''] = path.slice(LINK_PATH.length).split('/');
    const found = await this.#find(id, name);
    if (!found || !hasLink(found.record, secret)) return GONE;
    // Only the button uses the link up, so a chat's preview of it does no harm.
    return method === 'POST' ? this.#continue(found, secret, request) : question(found);
  }

  #clientDocument(client_id: string): PageResponse {
    const document = {
      client_id,
      client_name: 'Pinion',
      // Only a native client may vary the port of a loopback redirect.
      application_type: 'native',
      redirect_uris: [new URL(CALLBACK_PATH, client_id).href, 'http://127.0.0.1/callback'],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    };
    return { status: 200, headers: [['Content-Type', 'application/json']], body: JSON.stringify(document) };
  }

  async #find(id: string = '', name: string = ''): Promise<FoundSignIn | undefined> {
    const server = this.#gateway.find(id);
    if (server === undefined || !FILE_NAME.test(name)) return undefined;
    const signIn = await this.#signIns.named(server.config, name);
    const record = signIn?.file.readIfWhole();
    if (!signIn || !record || (record.credential && this.#callers.hasEnded(record.credential))) return undefined;
    return { server, signIn, record };
  }

  async #continue({ server, signIn, record }: FoundSignIn, secret: string, request: HttpCall): Promise<PageResponse> {
    const origin = record.link?.origin as string;
    // Pinion lets some other pages call it, and none of them may press the button for a visitor.
    if (![origin, ''].includes(request.header('origin'))) {
      return html(403, page('Not signed in', [`Open the link at ${origin}, and press its button yourself.`]));
    }
    const ownDocument = this.#document?.startsWith(`${origin}/`) ? this.#document : undefined;
    const redirect = { uri: origin + CALLBACK_PATH, ownDocument };
    try {
      const { address, browser } = await followLink(signIn, secret, redirect, `${server.config.id}.${nameOf(signIn)}.`);
      const secure = origin.startsWith('https:') ? '; Secure' : '';
      const attributes = `Path=${CALLBACK_PATH}; Max-Age=${SIGN_IN_MS / 1000}; HttpOnly; SameSite=Lax${secure}`;
      const cookie = `${cookieName(signIn)}=${browser}; ${attributes}`;
      return { status: 303, headers: [...PAGE_HEADERS, ['Location', address], ['Set-Cookie', cookie]], body: '' };
    } catch (error) {
      return failure(server, error as Error);
    }
  }

  async #callback(request: HttpCall): Promise<PageResponse> {
    const query = new URLSearchParams(request.query);
    const state = query.get('state') ?? '';
    const [id, name] = state.split('.');
    const found = await this.#find(id, name);
    if (!found || !hasFlow(found.record, state)) return GONE;
    const { server, signIn } = found;
    const browser = new RegExp(`(?:^|; *)${cookieName(signIn)}=([\\w-]+)`).exec(request.header('cookie'))?.[1];
    const { config } = server;
    const subject = { caller: found.record.credential ?? '(everyone)', tool: '(sign-in)' } as const;
    try {
      await takeRedirect(signIn, query, browser ?? '');
    } catch (error) {
      const message = `${config.id}: ${redact((error as Error).message, config)}`;
      await this.#report?.({ ...subject, reason: 'needs_sign_in', message });
      return failure(server, error as Error);
    }
    await this.#report?.({ ...subject, message: `Signed in to ${config.id}.` });
    // A caller's sign-in changes nothing for the others, once the tools are known.
    if (!server.isScoped || server.state === 'needs_sign_in') server.recheckSignIn().catch(() => {});
    return html(200, signedInPage(server.config.id));
  }
}

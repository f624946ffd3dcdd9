import { CallerCredentials, type CredentialSettings } from '../../auth/credentials.ts';
import { isOpenToOthers, OriginPolicy } from '../../auth/origin-policy.ts';
import { log, logBug } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { withTimeout } from '../../base/waiting.ts';
import type { Settings } from '../../config/options.ts';
import { consolePage } from '../../console/page.ts';
import { Account } from '../../core/budget.ts';
import type { Caller } from '../../core/caller.ts';
import type { Report } from '../../core/occurrence.ts';
import { SIGN_INS } from '../../gateway/accounts/collection.ts';
import type { LazySignIn } from '../../sign-in/service.ts';
import type { SignInSite } from '../../sign-in/site.ts';
import type { Store } from '../../store/store.ts';
import { Activity } from '../../telemetry/activity/activity.ts';
import { type HttpServer, listen } from '../../transport/http/listen.ts';
import { type Pages, Routes } from '../../transport/http/routes.ts';
import type { Site } from '../../transport/http/site.ts';
import type { Address } from '../api.ts';
import { type Measured, metricsPage } from './metrics-page.ts';
import type { OAuthAccess } from './oauth.ts';

/** Requests a second for each credential, on a server that others can reach. */
const OPEN_RATE = 1000;
/** After the last request, a proxy has seen every connection closed, and the replies have gone out. */
const QUIET_MS = 200;
/** A store that does not answer holds up the shutdown no longer than this, for the plots' sake. */
const SAVE_MS = 500;
const CONSOLE_PREFIX = '/console/';

interface HttpParts extends Measured {
  /** Has every right that is on, and ends when the app closes. */
  localCaller: Caller;
  signIn: LazySignIn;
  store: Store;
}

const reportTo = ({ pipeline }: HttpParts): Report => pipeline.report.bind(pipeline);

/** Serves an app over HTTP: who may call it, its metrics, its console, and its pages for signing in. */
export class HttpService {
  readonly #settings: Settings;
  readonly #ownerToken: string | undefined;
  readonly #parts: HttpParts;
  readonly credentials: CallerCredentials;
  readonly #routes: Routes;
  readonly #activity: Activity;
  readonly #oauth: OAuthAccess | undefined;
  #server: HttpServer | undefined;
  #consolePage: ReturnType<Pages['console']> | undefined;
  #signInSite: SignInSite | undefined;

  static async create(settings: Settings, token: string | undefined, parts: HttpParts): Promise<HttpService> {
    const ownerToken = token?.trim();
    if (ownerToken && /[^ -~]/.test(ownerToken)) {
      throw new UserError('PINION_TOKEN must be printable ASCII, to fit in an HTTP header.');
    }
    const { publicUrl, oauthIssuer, oauthAudience, rules } = settings;
    const { account, rights } = parts.localCaller;
    const terms = { budget: account.budget, rightsOn: rights, store: parts.store, ownerToken, report: reportTo(parts) };
    const namesOAuth = publicUrl || oauthIssuer || oauthAudience.length > 0 || rules.oauthClaims.length > 0;
    const oauth = namesOAuth ? await (await import('./oauth.ts')).oauthAccess(settings, terms) : undefined;
    return new HttpService(settings, parts, terms, oauth);
  }

  private constructor(settings: Settings, parts: HttpParts, terms: CredentialSettings, oauth: OAuthAccess | undefined) {
    const pages = {
      console: (): ReturnType<Pages['console']> => (this.#consolePage ??= consolePage()),
      metrics: (caller: Caller): string => metricsPage(parts, caller, this.#routes.streams.count),
    };
    this.#settings = settings;
    this.#ownerToken = terms.ownerToken;
    this.#parts = parts;
    this.#oauth = oauth;
    this.#activity = new Activity(parts.store);
    parts.pipeline.observe(this.#activity);
    this.credentials = oauth?.credentials ?? new CallerCredentials(terms);
    const maxMessageBytes = settings.maxMessageMb * 2 ** 20;
    this.#routes = new Routes(
      parts.dispatcher,
      new OriginPolicy(settings),
      this.credentials,
      pages,
      maxMessageBytes,
      reportTo(parts),
    );
    this.#routes.mount({ prefix: CONSOLE_PREFIX, maxBodyBytes: maxMessageBytes, load: () => this.#consoleSite() });
    this.#routes.mount({ prefix: '/sign-in/', load: async () => (await this.signInSite()).pages });
    if (oauth) this.#routes.protect(oauth.resource);
    for (const mount of oauth?.mounts ?? []) this.#routes.mount(mount);
    this.configure(settings);
    if (settings.oauthIssuer || this.credentials.exist) return;
    log(
      'warning',
      'every caller will be refused. Set PINION_TOKEN, run pinion token create, or add --anonymous basic.',
    );
  }

  get url(): string | undefined {
    return this.#server?.url;
  }

  /** Takes up the settings that say who may call. Throws before it changes anything. */
  configure(settings: Settings): void {
    const isOpen = isOpenToOthers(settings);
    const quota = { rate: settings.rateLimit ?? (isOpen ? OPEN_RATE : 0), concurrency: settings.maxConcurrent };
    this.credentials.configure(settings.anonymous ?? (isOpen ? [] : ['basic']), quota);
    this.#routes.origins = new OriginPolicy(settings);
    this.#oauth?.configure?.(settings);
  }

  async listen(): Promise<Address> {
    this.#server = await listen(this.#settings, (call) => this.#routes.handle(call));
    // A token may have been revoked while no Pinion ran, and the site deletes such a token's sign-ins.
    if (this.#parts.store.collectionsIn(SIGN_INS).length > 0) this.signInSite().catch(logBug);
    return { url: this.#server.url, engine: this.#server.engine };
  }

  async signInSite(): Promise<SignInSite> {
    const { gateway, signIn, localCaller } = this.#parts;
    const [{ SignInSite }, signIns] = await Promise.all([import('../../sign-in/site.ts'), signIn.load()]);
    this.#signInSite ??= new SignInSite(signIns, gateway, {
      store: this.#parts.store,
      publicUrl: this.#settings.publicUrl,
      url: (): string => this.url as string,
      ownerToken: this.#ownerToken,
      lifetime: localCaller.owner,
      report: reportTo(this.#parts),
    });
    return this.#signInSite;
  }

  async drain(limitMs: number): Promise<void> {
    this.#server?.stopAccepting();
    this.#routes.closingSince = performance.now();
    const isTransferring = (): boolean => (this.#server?.transfers.count ?? 0) > 0 || this.#routes.streams.hasBacklog;
    const isQuiet = (): boolean =>
      !isTransferring() && performance.now() - (this.#routes.closingSince as number) > QUIET_MS;
    await this.#parts.dispatcher.drain(limitMs, isQuiet);
    await withTimeout(this.#activity.close(), SAVE_MS, undefined);
  }

  /** Ends every HTTP caller, and every connection. */
  close(): void {
    this.credentials.close();
    this.#server?.closeConnections();
  }

  async #consoleSite(): Promise<Site> {
    const { ConsoleSite } = await import('../../console/site/site.ts');
    const { pipeline, gateway, signIn, scripting, oversight, localCaller, store, runs } = this.#parts;
    return new ConsoleSite({
      pipeline,
      gateway,
      signIn,
      savedTools: scripting.userTools.store,
      approvals: () => oversight.policy?.approvals,
      store,
      runs,
      activity: this.#activity,
      prefix: CONSOLE_PREFIX,
      maxBodyBytes: this.#settings.maxMessageMb * 2 ** 20,
      dataDir: this.#settings.dataDir,
      account: new Account(localCaller.account.budget, '(console)'),
      routes: this.#routes,
      credentials: this.credentials,
    });
  }
}

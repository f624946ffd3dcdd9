import assert from 'node:assert/strict';
import { after } from 'node:test';
import { launchChromium } from '../support/browser.ts';
import { bearer } from '../support/http.ts';
import { needsProgram } from '../support/needs.ts';
import { writeTree } from '../support/processes.ts';
import { tokenRecord } from '../support/tokens.ts';

export const IN_CHROMIUM = needsProgram('chromium');
export const MARKUP = `<img src=x onerror="document.title='hacked'">'`;
export const PHONE = { viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true };

let browser;
after(async () => (await browser)?.close());

export async function newPage(options = {}) {
  browser ??= launchChromium();
  return (await browser).newPage(options);
}

export const addressOf = ({ port }) => `http://127.0.0.1:${port}/`;

/** A page that fails its test by any script error, breach of policy, or request to elsewhere. */
export async function visit(t, server, { tab = '', url = addressOf(server), token = '', ...options } = {}) {
  const page = await newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (sent) => sent.url().startsWith(url) || sent.url().startsWith('data:') || faults.push(sent.url()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(tab ? `${url}#${tab}` : url);
  if (token) await enterToken(page, token);
  return page;
}

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const argument = (page, path) => page.locator(`[name="argument-${path}"]`);
export const goTo = (page, name) => page.getByRole('link', { name }).click();
export const gone = (locator) => locator.waitFor({ state: 'detached' });

export async function enterToken(page, token) {
  await page.locator('main, dialog').first().waitFor();
  if ((await page.getByRole('dialog').count()) === 0) await button(page, 'Token').click();
  await page.getByLabel('Bearer token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByText(/^Using /).waitFor();
}

export async function choose(page, name) {
  await page.getByLabel('Search tools').fill(name);
  await page.getByRole('option').filter({ hasText: name }).first().waitFor();
  await page.keyboard.press('Enter');
}

/** Clicks, and gives the text of the result. The request shows that this is the new result, and not the last one. */
export async function resultOf(page, name = 'Call') {
  await Promise.all([
    page.waitForRequest((sent) => sent.postData()?.includes('"tools/call"')),
    button(page, name).click(),
  ]);
  await page
    .locator('.result')
    .getByText(/^(Done|Failed) in/)
    .waitFor();
  return page.locator('.result > pre').first().textContent();
}

export async function writeScript(page, script) {
  await page.getByRole('textbox', { name: 'Script', exact: true }).click();
  await page.keyboard.press('Control+A');
  await page.keyboard.insertText(script);
}

export const scriptIn = async (page) => {
  await page.locator('.cm-line').first().waitFor();
  return (await page.locator('.cm-line').allTextContents()).join('\n');
};

/** Saves a tool that answers with its arguments. */
export const addMirror = (server, schema, more = {}) =>
  server.add('return JSON.stringify(args, (_, v) => typeof v === "bigint" ? v + "n" : v)', {
    language: 'js',
    schema,
    ...more,
  });

/** Asks for one of the page's actions without the page, and gives the status. */
export async function act(server, action, token = '') {
  const headers = token ? bearer(token) : {};
  return (await fetch(`${addressOf(server)}console/${action}`, { method: 'POST', headers })).status;
}

/** Each token's secret is its name. */
export function folderOfTokens(tokens) {
  const files = Object.entries(tokens).map(([name, more]) => [`tokens/${name}.json`, tokenRecord(name, name, more)]);
  return writeTree(Object.fromEntries(files));
}

/** The controls that are too small for a finger. */
export const smallTargets = (page) =>
  page.$$eval('button, .button, nav a, summary, select, textarea, input:not([type=checkbox]), .check', (all) =>
    all
      .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44)
      .map((each) => each.outerHTML),
  );

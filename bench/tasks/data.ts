// The files and pages that the tasks are about.
const count = (length: number): number[] => Array.from({ length }, (_, index) => index + 1);
const pick = (choices: string[], index: number): string => choices[index % choices.length] as string;

export const ORDERS = count(400).map((n) => ({
  id: 1000 + n,
  region: pick(['north', 'south', 'east', 'west', 'south'], n * 7),
  item: pick(['bolt', 'nut, hex', '6" pipe', 'washer'], n * 3 + (n >> 3)),
  cents: ((n * 7919) % 9000) + 100,
}));

export const TICKETS = count(120).map((n) => ({
  id: n,
  state: n % 3 === 0 ? 'closed' : 'open',
  team: pick(['billing', 'search', 'mobile', 'infra'], n * n + (n >> 2)),
  hours: (n * 13) % 17,
}));

export const LOG = count(6000).map((n) => ({
  path: pick(['/', '/cart', '/pay', '/search', '/help', '/pay', '/cart'], n * n + (n >> 4)),
  status: n % 37 === 0 ? 500 : 200,
  ms: (n * 31) % 997,
}));

export const PRODUCTS = count(36).map((n) => ({ name: `Part ${n}`, price: ((n * 53) % 90) + 5 }));

/** A PNG of one pixel. */
export const PIXEL: Buffer = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

export const LETTER = 'Dear customer,\nyour “standard” plan costs €12 – billed monthly.\n';

const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;
const lines = (rows: string[], end = '\n'): string => rows.join(end) + end;
const euros = (cents: number): string => (cents / 100).toFixed(2).replace('.', ',');

export const FILES: Record<string, string | Buffer> = {
  'orders.csv': lines([
    'id,region,item,cents',
    ...ORDERS.map((order) => [order.id, order.region, quoted(order.item), order.cents].join()),
  ]),
  'export.csv': lines(
    [
      '\uFEFFid;region;item;euros',
      ...ORDERS.map((order) => [order.id, order.region, quoted(order.item), euros(order.cents)].join(';')),
      ';;;',
    ],
    '\r\n',
  ),
  'access.log': lines(LOG.map(({ path, status, ms }) => `GET ${path} ${status} ${ms}ms`)),
  'services.yaml': lines([
    'defaults: &defaults',
    '  replicas: 2',
    'services:',
    '  api: {<<: *defaults, port: 8080}',
    '  worker:',
    '    <<: *defaults',
    '    replicas: 7 # for the backlog',
    '  cron:',
    '    replicas: 1',
  ]),
  'settings.json': '{"name": "shop", "limits": {"rate": 10, "burst": 20}, "account": 9007199254740993}\n',
  'letter.txt': LETTER,
  'pixel.png': PIXEL,
  'logo.png': PIXEL,
  ...Object.fromEntries(TICKETS.map((ticket) => [`tickets/${ticket.id}.json`, JSON.stringify(ticket)])),
  ...Object.fromEntries(count(12).map((n) => [`photos/IMG_${n}.JPEG`, `photo ${n}`])),
  ...Object.fromEntries(count(30).map((n) => [`copies/${n}.txt`, `text ${(n * n) % 11}\n`])),
  ...Object.fromEntries(count(20).map((n) => [`notes/${n % 4}/${n}.md`, `# ${n}\n${'- TODO: more\n'.repeat(n % 3)}`])),
  ...Object.fromEntries(count(15).map((n) => [`inbox/${n}.json`, n % 6 === 0 ? '{"total": ' : `{"total": ${n}}`])),
};

function catalog(page: number): string {
  const rows = PRODUCTS.slice(page * 12 - 12, page * 12).map(({ name, price }) => `<tr><td>${name}<td>${price}`);
  const next = page < 3 ? `<a href="/site/catalog-${page + 1}">Next</a>` : '';
  return `<title>Catalog ${page}</title><table><tr><th>Name<th>Price${rows.join('')}</table>${next}`;
}

export const PAGES: Record<string, string> = {
  ...Object.fromEntries(count(3).map((page) => [`catalog-${page}`, catalog(page)])),
  quote: `<title>Quote</title><label>Quantity <input id=q></label>
    <button onclick="out.textContent = 'Total: ' + (q.value * 17 + 4)">Calculate</button><p id=out></p>`,
  status: '<title>Status</title><h1>All is well</h1><script>console.error("widget 4471 did not load")</script>',
};

// Thirty tasks for a model, over four real servers. FILES and SITE stand for the folder and the address.
import { createHash, createHmac } from 'node:crypto';
import { isDeepStrictEqual as same } from 'node:util';
import papa from 'papaparse';
import { parse as parseYaml } from 'yaml';
import { FILES, LETTER, LOG, ORDERS, PIXEL, PRODUCTS, TICKETS } from './data.ts';

export interface Outcome {
  answer: string;
  /** The content blocks of the last attempt. */
  blocks: { type: string }[];
  file(path: string): Buffer;
  names(folder: string): string[];
  /** The entities and relations that the memory server holds. */
  graph: { name?: string; entityType?: string; observations?: string[]; from?: string; to?: string }[];
}

export type Task = [text: string, isRight: (outcome: Outcome) => boolean];

const is = (value: unknown) => (outcome: Outcome) => outcome.answer.trim() === String(value);
const has = (text: string) => (outcome: Outcome) => outcome.answer.includes(text);
const showsImage = ({ blocks }: Outcome): boolean => blocks.some(({ type }) => type === 'image');
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const rowsOf = (bytes: Buffer): unknown => papa.parse(String(bytes), { skipEmptyLines: true }).data;
const isPng = (bytes: Buffer): boolean => bytes.subarray(0, 8).equals(PIXEL.subarray(0, 8)) && bytes.length > 100;

const south = ORDERS.filter(({ region }) => region === 'south');
const open = TICKETS.filter(({ state }) => state === 'open');
const failed = LOG.filter(({ status }) => status === 500);
const infra = open.filter(({ team }) => team === 'infra');

export const TASKS: Task[] = [
  ['Sum the cents of the south region in FILES/orders.csv.', is(sum(south.map(({ cents }) => cents)))],
  [
    'A colleague exported FILES/export.csv from a spreadsheet. How many orders are for a 6" pipe?',
    is(ORDERS.filter(({ item }) => item === '6" pipe').length),
  ],
  [
    'Write the orders of FILES/orders.csv that are over 8500 cents to FILES/large.csv, with only the columns id and item.',
    ({ file }) =>
      same(rowsOf(file('large.csv')), [
        ['id', 'item'],
        ...ORDERS.filter(({ cents }) => cents > 8500).map(({ id, item }) => [String(id), item]),
      ]),
  ],
  ['How many replicas do the services of FILES/services.yaml have in all?', is(10)],
  [
    'Write the "limits" of FILES/settings.json to FILES/limits.yaml, as YAML.',
    ({ file }) => same(parseYaml(String(file('limits.yaml'))), { rate: 10, burst: 20 }),
  ],
  [
    'Set limits.rate to 25 in FILES/settings.json, and keep every other value.',
    ({ file }) => /"rate":\s*25\b.*"burst":\s*20\b.*9007199254740993/s.test(String(file('settings.json'))),
  ],
  ['Sum the hours of the open tickets in FILES/tickets/.', is(sum(open.map(({ hours }) => hours)))],
  [
    'How many requests for /pay got status 500 in FILES/access.log?',
    is(failed.filter(({ path }) => path === '/pay').length),
  ],
  [
    'Give the SHA-256 of FILES/access.log in hex.',
    is(
      createHash('sha256')
        .update(FILES['access.log'] as string)
        .digest('hex'),
    ),
  ],
  [
    'Give the HMAC-SHA256 of the text "order=1042" with the key "demo", in hex.',
    is(createHmac('sha256', 'demo').update('order=1042').digest('hex')),
  ],
  [
    'Rename every IMG_N.JPEG in FILES/photos/ to photo-NN.jpg, with two digits.',
    ({ names, file }) =>
      names('photos').every((name) => /^photo-\d\d\.jpg$/.test(name)) &&
      String(file('photos/photo-07.jpg')) === 'photo 7',
  ],
  ['How many different contents do the files in FILES/copies/ have?', is(6)],
  ['Count the lines with TODO in all Markdown files under FILES/notes/.', is(21)],
  ['Sum "total" over the files in FILES/inbox/. Skip any that are damaged.', is(102)],
  [
    'In FILES/letter.txt, change the "standard" plan to "premium", and nothing else.',
    ({ file }) => String(file('letter.txt')) === LETTER.replace('standard', 'premium'),
  ],
  ['Copy FILES/pixel.png to FILES/pixel-copy.png.', ({ file }) => file('pixel-copy.png').equals(PIXEL)],
  ['With a script, show me the image FILES/logo.png.', showsImage],
  [
    'For each open ticket of team infra in FILES/tickets/, make a memory entity "ticket-ID" of type "ticket".',
    ({ graph }) => {
      const names = graph.filter(({ entityType }) => entityType === 'ticket').map(({ name }) => name);
      return same(names.sort(), infra.map(({ id }) => `ticket-${id}`).sort());
    },
  ],
  [
    'Make a memory entity of type "region" for each region of FILES/orders.csv, with the observation "orders: COUNT".',
    ({ graph }) => same(graph.find(({ name }) => name === 'south')?.observations, [`orders: ${south.length}`]),
  ],
  [
    'In memory, make the entities "step-1" to "step-25", and a relation "precedes" from each to the next.',
    ({ graph }) => graph.filter(({ from }) => from?.startsWith('step-')).length === 24,
  ],
  ['In memory, services depend on each other. How many does "service-1" need, directly or not?', is(5)],
  ["Add up 1 to 40, with the everything server's sum tool for every addition.", is(820)],
  ['What are the temperature in Chicago and in New York together, by the everything server?', is(69)],
  ["With a script, give the first heading of the everything server's resource architecture.md.", has('Architecture')],
  ["With a script, give the text of the everything server's prompt with arguments, for the city Oslo.", has('Oslo')],
  [
    'Sum the prices over all pages of the catalog that begins at SITE/catalog-1.',
    is(sum(PRODUCTS.map(({ price }) => price))),
  ],
  [
    'Save the table at SITE/catalog-2 to FILES/page-2.csv, with its header.',
    ({ file }) =>
      same(rowsOf(file('page-2.csv')), [
        ['Name', 'Price'],
        ...PRODUCTS.slice(12, 24).map(({ name, price }) => [name, String(price)]),
      ]),
  ],
  ['Enter the quantity 23 at SITE/quote and press Calculate. What is the total?', is(395)],
  ['In one script, open SITE/status and show me a screenshot of it.', showsImage],
  ["Save the everything server's tiny image as FILES/tiny.png.", ({ file }) => isPng(file('tiny.png'))],
];

/** What the memory server holds at the start. */
export const GRAPH: object[] = [
  ...[1, 2, 3, 4, 5, 6, 7, 8].map((n) => ({
    type: 'entity',
    name: `service-${n}`,
    entityType: 'service',
    observations: [],
  })),
  ...['12', '13', '24', '34', '45', '56', '71', '87'].map(([from, to]) => ({
    type: 'relation',
    from: `service-${from}`,
    to: `service-${to}`,
    relationType: 'depends on',
  })),
];

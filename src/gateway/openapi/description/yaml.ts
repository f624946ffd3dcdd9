// Reads a description in YAML, with the values of its schemas as they were written.
import type { YAMLMap } from 'yaml';
import { loadPackage } from '../../../base/product.ts';

const VALUE_KEYWORDS: readonly string[] = ['enum', 'const', 'default'];

export function parseYaml(text: string): unknown {
  const { isScalar, isSeq, parseDocument, visit } = loadPackage<typeof import('yaml')>('yaml');
  const document = parseDocument(text, { merge: true, uniqueKeys: false, logLevel: 'error' });
  if (document.errors.length > 0) throw document.errors[0];
  // YAML would round a long integer, and make 1.1 of the version 1.10.
  const keepValues = (_key: unknown, schema: YAMLMap): void => {
    const nodes = VALUE_KEYWORDS.map((keyword) => schema.get(keyword, true));
    for (const node of nodes.flatMap((each): unknown => (isSeq(each) ? each.items : each))) {
      if (!isScalar(node) || typeof node.value !== 'number') continue;
      const { source = '' } = node;
      if (schema.get('type') === 'string') node.value = source;
      else if (/^-?\d{16,}$/.test(source)) node.value = BigInt(source);
    }
  };
  visit(document, { Map: keepValues });
  return document.toJS({ maxAliasCount: -1 });
}

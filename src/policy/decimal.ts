const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
/** No glob is longer, and the zeros of a huge exponent would fill the memory. */
const MAX_EXPONENT = 1000;

/** A JSON number in its one plain spelling, with every digit: no exponent, and no zero that says nothing. */
export function plainDecimal(written: string): string {
  const [, sign, whole, fraction = '', exponent = '0'] = NUMBER.exec(written) ?? [];
  const shift = Number(exponent);
  if (whole === undefined || Math.abs(shift) > MAX_EXPONENT) return written;
  const zeros = '0'.repeat(Math.abs(shift));
  const digits = zeros + whole + fraction + zeros;
  const point = zeros.length + whole.length + shift;
  const before = digits.slice(0, point).replace(/^0+/, '') || '0';
  const after = /^\d*[1-9]/.exec(digits.slice(point))?.[0];
  const plain = after ? `${before}.${after}` : before;
  return plain === '0' ? plain : sign + plain;
}

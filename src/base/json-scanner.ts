const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const SPACE = 0x20;

export const OPEN_BRACKET = 0x5b;
export const OPEN_BRACE = 0x7b;
/** What `next` gives for either closing bracket, and at the end of the text. */
export const CLOSE = 0;
export const STRING: number = QUOTE;

/** Brackets and braces differ in one bit. */
const isClosing = (code: number): boolean => (code | 0x20) === 0x7d;

/** Steps through the tokens of JSON that is known to be valid, for what `JSON.parse` loses: digits, and the keys' order. */
export class JsonScanner {
  /** Where the present token starts and ends. */
  start = 0;
  end = 0;
  readonly #json: string;

  constructor(json: string) {
    this.#json = json;
  }

  get token(): string {
    return this.#json.slice(this.start, this.end);
  }

  /** The value of the present token, which is a string. */
  get string(): string {
    const inside = this.#json.slice(this.start + 1, this.end - 1);
    return inside.includes('\\') ? JSON.parse(this.token) : inside;
  }

  /** Goes to the next token, and returns its first character's code. Commas and colons are skipped like spaces. */
  next(): number {
    const json = this.#json;
    let at = this.end;
    let code = json.charCodeAt(at);
    while (code <= SPACE || code === COMMA || code === COLON) code = json.charCodeAt(++at);
    this.start = at++;
    if (code === QUOTE) at = this.#afterString(at);
    else if (code !== OPEN_BRACKET && code !== OPEN_BRACE && !isClosing(code)) at = this.#afterScalar(at);
    this.end = at;
    return isClosing(code) || this.start >= json.length ? CLOSE : code;
  }

  #afterString(from: number): number {
    const json = this.#json;
    for (let quote = json.indexOf('"', from); ; quote = json.indexOf('"', quote + 1)) {
      let before = quote - 1;
      while (json.charCodeAt(before) === BACKSLASH) before--;
      if ((quote - before) % 2 === 1) return quote + 1;
    }
  }

  #afterScalar(from: number): number {
    const json = this.#json;
    let at = from;
    for (let code = json.charCodeAt(at); code > SPACE && code !== COMMA && !isClosing(code); )
      code = json.charCodeAt(++at);
    return at;
  }
}

// A child whose results are awkward to show.
import { serve, text, write } from '../gateway/children/wire.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const image = { type: 'image', mimeType: 'image/png', data: PIXEL };
let release;

function silence() {
  const wave = Buffer.alloc(44 + 800, 128);
  wave.write('RIFF....WAVEfmt ');
  wave.write('data', 36);
  // The sizes, PCM in one channel, the rates, and 8 bits a sample.
  const words = { 4: 836, 16: 16, 20: 0x10001, 24: 8000, 28: 8000, 32: 0x80001, 40: 800 };
  for (const [offset, word] of Object.entries(words)) wave.writeUInt32LE(word, Number(offset));
  return wave.toString('base64');
}

serve('legacy', {
  write_file: () => text('the child'),
  picture: () => ({ content: [image], structuredContent: { content: [image] } }),
  sound: () => ({ content: [{ type: 'audio', mimeType: 'audio/wav', data: silence() }] }),
  twice: () => ({ ...text({ said: 'once' }), structuredContent: { said: 'once' } }),
  huge: () => text('x'.repeat(4_000_000)),
  async slow(_args, { meta: { progressToken } }) {
    for (const [progress, message] of ['first step', 'second step'].entries()) {
      write({ method: 'notifications/progress', params: { progressToken, progress, total: 4, message } });
    }
    await new Promise((resolve) => {
      release = resolve;
    });
    return text('released');
  },
  release() {
    release();
    return text('');
  },
  complain({ words }) {
    console.error(words);
    return text('');
  },
});

// Preloaded. Sets this process's clock SKEW_MS ahead, and lets half a minute pass on its steady clock at each SIGUSR2.
const skewMs = Number(process.env.SKEW_MS ?? 0);
const now = Date.now;
globalThis.Date = new Proxy(Date, {
  construct: (Real, given, target) => Reflect.construct(Real, given.length > 0 ? given : [now() + skewMs], target),
  get: (Real, key) => (key === 'now' ? () => now() + skewMs : Real[key]),
});

const { hrtime } = process;
let passedS = 0;
process.hrtime = Object.assign(() => hrtime().map((part, index) => (index === 0 ? part + passedS : part)), hrtime);
process.on('SIGUSR2', () => {
  passedS += 31;
});

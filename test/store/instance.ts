// An instance of a store in a process of its own, which does what the contract's tests ask.
const [opener, place] = process.argv.slice(2);
const opened = import(opener).then(({ open }) => open(place));
let held;

const operations = {
  async add(store, times) {
    const table = store.table('counts', (json) => json);
    for (let done = 0; done < times; done++) await table.update('n', (record) => ({ count: (record?.count ?? 0) + 1 }));
  },
  async take(store) {
    held = await (await store.logs('logs')).take('a');
  },
  append: (_store, text) => held.log.append([text]),
  async count(store, times) {
    for (let done = 0; done < times; done++) {
      do await operations.take(store);
      while (!held);
      await held.log.append([String(held.entries.length)]);
      await held.log.release();
    }
  },
};

process.on('message', async ([name, argument]) => {
  const outcome = operations[name](await opened, argument);
  process.send(
    await outcome.then(
      () => 'done',
      (error) => error.kind ?? error.stack,
    ),
  );
});

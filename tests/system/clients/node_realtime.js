// Job queues, caches and broadcasts that need the server to push. The arguments are the scenario and the server's port.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

import { createShardedAdapter } from '@socket.io/redis-adapter';
import Bull from 'bull';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { createClient } from 'redis';
import { Server } from 'socket.io';
import { io } from 'socket.io-client';

const connection = { host: '127.0.0.1', port: Number(process.argv[3]) };
const url = `redis://${connection.host}:${connection.port}`;

/** @param {() => Promise<boolean>} holds */
async function until(holds) {
  while (!(await holds())) await sleep(10);
}

/** A socket.io server with a client in the room "lobby", which reaches other servers only through shard channels. */
async function chatServer() {
  const publisher = await createClient({ url }).connect();
  const subscriber = await publisher.duplicate().connect();
  const http = createServer();
  const server = new Server(http, { adapter: createShardedAdapter(publisher, subscriber) });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const joined = new Promise((resolve) => server.on('connection', (socket) => resolve(socket.join('lobby'))));
  const { port } = /** @type {import('node:net').AddressInfo} */ (http.address());
  const client = io(`http://127.0.0.1:${port}`, { transports: ['websocket'] });
  await joined;
  await subscriber.ping();
  const close = async () => {
    client.close();
    await server.close();
    await Promise.all([publisher.close(), subscriber.close()]);
  };
  return { server, client, close };
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  async BullMQ() {
    const queue = new Queue('work', { connection });
    const events = new QueueEvents('work', { connection });
    await events.waitUntilReady();
    const worker = new Worker(
      'work',
      async (job) => {
        if (job.name === 'flaky' && job.attemptsMade === 0) throw new Error('try again');
        const children = Object.values(await job.getChildrenValues());
        return children.reduce((sum, value) => sum + value, job.data.n * 2);
      },
      { connection, concurrency: 2 },
    );
    const flows = new FlowProducer({ connection });
    const child = { name: 'child', queueName: 'work', data: { n: 10 } };
    const jobs = [
      await queue.add('plain', { n: 1 }),
      await queue.add('delayed', { n: 2 }, { delay: 50, priority: 1 }),
      await queue.add('flaky', { n: 3 }, { attempts: 2, backoff: 10 }),
      (await flows.add({ name: 'parent', queueName: 'work', data: { n: 4 }, children: [child, child] })).job,
    ];
    assert.deepEqual(await Promise.all(jobs.map((job) => job.waitUntilFinished(events))), [2, 4, 6, 48]);
    assert.deepEqual(await queue.getJobCounts('completed', 'failed'), { completed: 6, failed: 0 });
    await worker.close();
    await queue.obliterate();
    await Promise.all([queue.close(), events.close(), flows.close()]);
  },

  async Bull() {
    const queue = new Bull('work', url);
    queue.process(async (job) => {
      if (job.data.flaky && job.attemptsMade === 0) throw new Error('try again');
      return job.data.n * 2;
    });
    const jobs = [
      await queue.add({ n: 1 }),
      await queue.add({ n: 2 }, { delay: 50 }),
      await queue.add({ n: 3, flaky: true }, { attempts: 2 }),
    ];
    assert.deepEqual(await Promise.all(jobs.map((job) => job.finished())), [2, 4, 6]);
    assert.equal(await queue.getCompletedCount(), 3);
    await queue.close();
  },

  async clientSideCache() {
    const client = await createClient({ url, RESP: 3, clientSideCache: {} }).connect();
    const writer = await createClient({ url }).connect();
    await writer.set('k', 'old');
    for (let i = 0; i < 3; ++i) assert.equal(await client.get('k'), 'old');
    assert.match(await writer.info('commandstats'), /cmdstat_get:calls=1,/);
    await writer.set('k', 'new');
    await client.ping();
    assert.equal(await client.get('k'), 'new');
    await writer.flushAll();
    await client.ping();
    assert.equal(await client.get('k'), null);
    await Promise.all([client.close(), writer.close()]);
  },

  async 'socket.io'() {
    const [first, second] = [await chatServer(), await chatServer()];
    await until(async () => (await first.server.fetchSockets()).length === 2);
    const heard = new Promise((resolve) => second.client.on('news', resolve));
    first.server.to('lobby').emit('news', 'hi');
    assert.equal(await heard, 'hi');
    await Promise.all([first.close(), second.close()]);
  },

  async 'consumer groups'() {
    const client = await createClient({ url }).connect();
    const reader = await client.duplicate().connect();
    await client.xGroupCreate('orders', 'billing', '$', { MKSTREAM: true });
    const reading = reader.xReadGroup('billing', 'crashes', { key: 'orders', id: '>' }, { BLOCK: 0 });
    const id = await client.xAdd('orders', '*', { item: 'tea' });
    assert.match(JSON.stringify(await reading), /tea/);
    const { messages } = await client.xAutoClaim('orders', 'billing', 'rescues', 0, '0');
    assert.equal(messages[0]?.id, id);
    assert.equal(await client.xAck('orders', 'billing', id), 1);
    assert.equal((await client.xPending('orders', 'billing')).pending, 0);
    await Promise.all([client.close(), reader.close()]);
  },

  async 'expiry events'() {
    const client = await createClient({ url }).connect();
    const listener = await client.duplicate().connect();
    await client.configSet('notify-keyspace-events', 'Ex');
    const heard = new Promise((resolve) =>
      listener.subscribe('__keyevent@0__:expired', resolve).then(() => client.pSetEx('lease', 10, 'v')),
    );
    assert.equal(await heard, 'lease');
    await Promise.all([client.close(), listener.close()]);
  },
};

await scenarios[process.argv[2]]();
console.log('passed');

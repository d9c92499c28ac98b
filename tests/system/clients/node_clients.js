// Uses a server through a Node library as applications do. The arguments are the library and the server's port.
import assert from 'node:assert/strict';
import { promisify } from 'node:util';

import KeyvRedis from '@keyv/redis';
import { RedisStore } from 'connect-redis';
import { Cookie } from 'express-session';
import { Redis } from 'ioredis';
import Keyv from 'keyv';
import { RateLimiterRedis, RateLimiterRes } from 'rate-limiter-flexible';
import { createClient, WatchError } from 'redis';

const url = `redis://127.0.0.1:${process.argv[3]}`;

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  async 'node-redis'() {
    for (const RESP of /** @type {const} */ ([2, 3])) {
      const client = await createClient({ url, RESP, database: RESP, name: 'app' }).connect();
      const other = await client.duplicate().connect();
      assert.deepEqual(await client.multi().set('n', 1).incr('n').get('n').exec(), ['OK', 2, '2']);
      await client.watch('n');
      await other.incr('n');
      await assert.rejects(client.multi().set('n', 0).exec(), WatchError);
      assert.equal(await client.eval('return redis.call("GET", KEYS[1])', { keys: ['n'] }), '3');
      assert.equal((await client.clientInfo()).name, 'app');
      const heard = new Promise((resolve) => other.subscribe('news', resolve).then(() => client.publish('news', 'hi')));
      assert.equal(await heard, 'hi');
      await Promise.all([client.close(), other.close()]);
    }
  },

  async ioredis() {
    const client = new Redis(url, { enableAutoPipelining: true });
    const other = client.duplicate();
    assert.deepEqual(await client.multi().hset('h', 'a', 1).hgetall('h').exec(), [[null, 1], [null, { a: '1' }]]);
    assert.deepEqual(await Promise.all([other.blpop('jobs', 0), client.rpush('jobs', 'one')]), [['jobs', 'one'], 1]);
    await other.psubscribe('n*');
    const heard = new Promise((resolve) => other.on('pmessage', (...parts) => resolve(parts)));
    await client.publish('news', 'hi');
    assert.deepEqual(await heard, ['n*', 'news', 'hi']);
    await Promise.all([client.quit(), other.quit()]);
  },

  async keyv() {
    const cache = new Keyv({ store: new KeyvRedis(url), namespace: 'cache', throwOnErrors: true });
    await cache.set('a', { n: 1 }, 100_000);
    await cache.setMany([{ key: 'b', value: 2 }]);
    assert.deepEqual(await cache.getMany(['a', 'b', 'c']), [{ n: 1 }, 2, undefined]);
    assert.equal(await cache.delete('b'), true);
    await cache.clear();
    assert.equal(await cache.has('a'), false);
    await cache.disconnect();
  },

  async 'connect-redis'() {
    const client = await createClient({ url }).connect();
    const store = new RedisStore({ client, ttl: 100 });
    const session = { cookie: new Cookie(), user: 'u1' };
    await store.set('id', session);
    await store.touch('id', session);
    assert.equal((await promisify(store.get.bind(store))('id')).user, 'u1');
    assert.ok((await client.ttl('sess:id')) > 0);
    assert.equal(await store.length(), 1);
    await store.destroy('id');
    assert.equal(await store.length(), 0);
    await client.close();
  },

  async 'rate-limiter-flexible'() {
    const storeClient = new Redis(url);
    const limiter = new RateLimiterRedis({ storeClient, points: 3, duration: 100 });
    for (const left of [2, 1, 0]) assert.equal((await limiter.consume('user')).remainingPoints, left);
    await assert.rejects(limiter.consume('user'), (refusal) => refusal instanceof RateLimiterRes);
    await storeClient.quit();
  },
};

await scenarios[process.argv[2]]();
console.log('passed');

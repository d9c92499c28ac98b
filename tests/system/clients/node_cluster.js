// Uses a cluster through node-redis and ioredis, each plain and in its cluster form. The argument is any node's port.
import assert from 'node:assert/strict';

import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster } from 'redis';

const port = Number(process.argv[2]);
const url = `redis://127.0.0.1:${port}`;
let round = 0;

/**
 * @param {(key: string) => Promise<number>} increment
 * @param {(row: string, words: string[]) => Promise<unknown>} send
 */
async function countUp(increment, send) {
  round += 1;
  for (let i = 0; i < 30; i++) {
    assert.equal(await increment(`k${i}`), round);
    assert.equal(await send(`r${i}`, ['CINCRBY', 't', `r${i}`, 'd:n', '1']), round);
  }
}

const plain = await createClient({ url }).connect();
await countUp((key) => plain.incr(key), (_, words) => plain.sendCommand(words));
await plain.close();

const routing = await createCluster({ rootNodes: [{ url }] }).connect();
await countUp((key) => routing.incr(key), (row, words) => routing.sendCommand(row, false, words));
await routing.close();

for (const client of [new Redis(url), new Cluster([{ host: '127.0.0.1', port }])]) {
  await countUp((key) => client.incr(key), (_, [name, ...words]) => client.call(name, words));
  await client.quit();
}

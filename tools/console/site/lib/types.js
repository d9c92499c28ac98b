// The shapes of the API's answers, and of a page.

/**
 * @import { Child } from "./dom.js"
 * @import { Route } from "./route.js"
 *
 * @typedef {(route: Route, signal: AbortSignal) => Child} Page The signal tells it to stop when it is left.
 *
 * @typedef {string} Bytes Any bytes, escaped as bytes.js describes.
 * @typedef {{ text: Bytes, size: number, cut: boolean }} Value If it is cut, the text is only its start.
 * @typedef {{ column: Bytes, time: number, value: Value, deadline?: number }} Cell
 * @typedef {{ key: Bytes, cells: Cell[], more: boolean }} Row
 * @typedef {{ command: string, rows: Row[], cursor: string }} Rows
 * @typedef {{ command: string, cells: Cell[], more: boolean }} Cells
 *
 * @typedef {{ name: string, versions: number, minVersions: number, ttl: number, compress: string }} Family
 * @typedef {object} Table
 * @property {string} name
 * @property {number} rows
 * @property {number} cells
 * @property {number} bytes
 * @property {number} buckets
 * @property {string} salt The words after SALT.
 * @property {boolean} strict
 * @property {boolean} cache
 * @property {boolean} spread Whether a cluster shares out its rows.
 * @property {number} history In seconds.
 * @property {Family[]} families
 * @property {{ column: Bytes, numeric: boolean }[]} indexes
 */

/**
 * @typedef {Record<string, string>} Info The fields of INFO.
 * @typedef {{ id: number, second: number, micros: number, command: string, client: string }} SlowCommand
 * @typedef {object} Overview A part that the server refused is null, and `refused` has the reason.
 * @property {string} server
 * @property {number} database
 * @property {boolean} write
 * @property {Info | null} info
 * @property {SlowCommand[] | null} slow
 * @property {string | null} cluster The reply to CLUSTER STATUS, which is a Cluster in JSON.
 * @property {{ info?: string, slow?: string, cluster?: string }} refused
 */

/**
 * @typedef {object} ClusterNode
 * @property {string} id
 * @property {string} address
 * @property {"primary" | "replica" | "spare"} role
 * @property {boolean} in_sync
 * @property {boolean} up
 * @property {boolean} draining
 * @property {boolean} has_own_data Of a spare that was a lone server.
 * @property {number} lag In log entries.
 * @property {number} used_memory
 * @property {number} maxmemory
 *
 * @typedef {{ id: number, epoch: number, serving: boolean, slots: number, nodes: ClusterNode[] }} Shard
 * @typedef {{ from: number, to: number, slots: number }} Move
 *
 * @typedef {object} Cluster
 * @property {string} name
 * @property {boolean} etcd Whether it is in reach, and if not, `etcd_failure` says why.
 * @property {string} etcd_failure
 * @property {boolean} balancing
 * @property {string} failure Why the last rebalance or drain was given up, if it was.
 * @property {Shard[]} shards None until the cluster is created.
 * @property {ClusterNode[]} spares
 * @property {Move[]} moves
 */

/**
 * @typedef {{ columns: Bytes[], rows: (Value | null)[][], more: boolean, cursor: string }} Grid
 * @typedef {Grid & { reads: boolean }} QueryResult
 *
 * @typedef {{ key: Bytes, type: string | null, ttl: number | null, bytes: number | null }} Key
 * @typedef {{ command: string, keys: Key[], cursor: string }} Keys
 * @typedef {Grid & { type: string, length: number, ttl: number | null, command: string, value?: Value }} KeyContents
 *
 * @typedef {{ values: number[], hot: number[] }} Spread A value for each bucket, and the buckets that stand out.
 * @typedef {{ key: Bytes, reads: number, writes: number }} HotRow
 * @typedef {{ rows: Spread, bytes: Spread, reads: Spread, writes: Spread, hotRows: HotRow[] }} Balance
 * @typedef {{ salt: string, salted: Spread, ranges: Spread, command: string }} WhatIf
 *
 * @typedef {{ kind: string, key: Bytes, cells: Cell[], more: boolean }} Change
 * @typedef {{ key: Bytes, url: string, title: Bytes, snippet: Bytes, score: number, rank: number, anchors: Cell[] }} Hit
 */

/**
 * @typedef {object} Answers By the path under /api/.
 * @property {Overview} overview
 * @property {Table[]} tables
 * @property {Table} table
 * @property {Rows} rows
 * @property {Cells} row
 * @property {Cells} versions
 * @property {Cell} value
 * @property {Keys} keys
 * @property {KeyContents} key
 * @property {Balance} balance
 * @property {WhatIf} what-if
 * @property {{ position: string, events: Change[] }} changes
 * @property {Hit[]} search
 * @property {QueryResult} sql
 * @property {QueryResult} command
 */

export {};

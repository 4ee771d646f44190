// Drives one peer through one workload, checks what it stored, and prints one JSON line.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import pg from 'pg';
import { payload, workloads } from './workloads.mjs';

const PEERS = ['dbos', 'openworkflow', 'openworkflow-sqlite', 'graphile-worker'];
const FIRST_ID = 100000;
const print = console.log;
console.log = console.info = console.error; // standard output is for the result alone

function usage(problem) {
  console.error(`${problem}
usage: run PEER WORKLOAD --db postgres://... [--seconds N | --count N] [--url URL] [--set NAME=NUMBER]...
peers: ${PEERS.join(' ')}`);
  process.exit(2);
}

let args;
try {
  const text = { type: 'string' };
  const options = { db: text, seconds: text, count: text, url: text, set: { ...text, multiple: true } };
  args = parseArgs({ options, allowPositionals: true });
} catch (error) {
  usage(error.message);
}
const [peerName, name] = args.positionals;
const { db: server, url, set = [] } = args.values;
if (!PEERS.includes(peerName)) usage(`unknown peer: ${peerName}`);
const peer = await import(`./${peerName}.mjs`);
if (!Object.hasOwn(peer.tuned, name ?? '')) usage(`${peerName} runs: ${Object.keys(peer.tuned).join(' ')}`);
if (!server && !peer.sqlite) usage('--db is required');
if (name === 'http1' && !url) usage('http1 needs --url');
const seconds = Number(args.values.seconds ?? 10);
const count = Number(args.values.count ?? (name === 'timers' ? 2000 : Infinity));
if (!(seconds > 0 && count > 0)) usage('--seconds and --count take a positive number');
const settings = {
  ...(!peer.sqlite && { analyze: 1 }),
  ...peer.tuned[name],
  ...(name === 'timers' && { startsPerSecond: 0 }),
};
for (const pair of set) {
  const [key, value] = pair.split('=');
  if (!(key in settings && Number(value) >= 0)) usage(`--set takes: ${Object.keys(settings).join(' ')}`);
  settings[key] = Number(value);
}

const round = (x, digits) => Number(x.toFixed(digits));
const percentile = (xs, p) => round(xs.toSorted((a, b) => a - b)[Math.ceil(xs.length * p) - 1], 2);
let started = 0;
let finished = 0;

async function measure(db, pool) {
  const one = async (sql) => Object.values((await pool.query(sql)).rows[0])[0];
  const walPosition = async () => pool && Number(await one("SELECT pg_current_wal_insert_lsn() - '0/0'"));
  const lateness = [];
  const userSql = (text, values) => pool.query({ name: 'user', text, values });
  const workload = workloads({ url, userSql, lateness })[name];
  await pool?.query('CREATE TABLE user_rows (flow int, step int, body jsonb, PRIMARY KEY (flow, step))');
  const engine = await peer.open({ db, name, flow: workload.flow, settings });

  async function runOne() {
    const start = performance.now();
    await engine.run(payload(FIRST_ID + started++));
    finished++;
    return performance.now() - start;
  }
  // Keeps `width` flows in flight until a limit is reached, then waits for the last of them.
  async function drive(width, maxSeconds, maxCount) {
    const end = performance.now() + maxSeconds * 1000;
    const last = started + maxCount;
    const times = [];
    const client = async () => {
      while (started < last && performance.now() < end) times.push(await runOne());
    };
    await Promise.all(Array.from({ length: width }, client));
    return times;
  }
  function startTimers() {
    const gap = settings.startsPerSecond ? 1000 / settings.startsPerSecond : 0;
    return Promise.all(Array.from({ length: count }, (_, i) => sleep(i * gap).then(runOne)));
  }

  await (name === 'timers' ? drive(200, 1, 200) : drive(settings.inFlight, 2, Infinity)); // warm-up
  if (settings.analyze) await pool.query('ANALYZE');
  lateness.length = 0;
  const times = name === 'timers' ? lateness : await drive(1, 2, 500);

  const walBefore = await walPosition();
  const start = performance.now();
  const flows = await (name === 'timers'
    ? startTimers()
    : drive(settings.inFlight, count < Infinity ? Infinity : seconds, count));
  const elapsed = (performance.now() - start) / 1000;
  const wal = (await walPosition()) - walBefore;

  const { results, steps } = await engine.stored(pool);
  const right = new Set(results.filter((r) => r?.n === workload.expect).map((r) => r.id)).size;
  if (right !== started || results.length !== started) throw new Error(`${right} of ${started} results are right`);
  if (steps < started * workload.steps) throw new Error(`only ${steps} step results were stored`);
  if (workload.rows && Number(await one('SELECT count(*) FROM user_rows')) !== started * workload.rows)
    throw new Error('user_rows has the wrong number of rows');

  const durability = engine.durability ?? {
    postgres: (await one('SHOW server_version')).split(' ')[0],
    fsync: await one('SHOW fsync'),
    synchronous_commit: await one('SHOW synchronous_commit'),
  };
  await engine.close();
  return {
    peer: peerName,
    version: JSON.parse(readFileSync(new URL(`node_modules/${peer.pkg}/package.json`, import.meta.url))).version,
    workload: name,
    per_second: round(flows.length / elapsed, 1),
    p50_ms: percentile(times, 0.5),
    p99_ms: percentile(times, 0.99),
    wal_bytes_per_flow: pool ? Math.round(wal / flows.length) : null,
    settings: { ...settings, flows: flows.length, latencySamples: times.length, node: process.version, ...durability },
  };
}

// Rejects on a signal, on a stray error, or when no flow has finished for 30 seconds.
const aborted = new Promise((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error(signal)));
  process.on('uncaughtException', reject);
  let seen = -1;
  setInterval(() => (seen === finished ? reject(new Error('no progress')) : (seen = finished)), 30000);
});

const database = `flowengine_peers_${process.pid}_${Date.now()}`;
let admin;
let status = 0;
try {
  let db, pool;
  if (!peer.sqlite) {
    const client = new pg.Client({ connectionString: server });
    await client.connect();
    await client.query(`CREATE DATABASE ${database}`);
    admin = client;
    db = Object.assign(new URL(server), { pathname: `/${database}` }).href;
    pool = new pg.Pool({ connectionString: db, max: 10 });
  }
  print(JSON.stringify(await Promise.race([measure(db, pool), aborted])));
  await pool?.end();
} catch (error) {
  console.error(`${peerName} ${name} failed: ${error.message}`);
  status = 1;
}
console.error = console.warn = () => {}; // the drop cuts any connections a failed run left open
await admin?.query(`DROP DATABASE ${database} WITH (FORCE)`);
process.exit(status);

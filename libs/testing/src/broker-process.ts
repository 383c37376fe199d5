import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Connection } from '@millrace/protocol';

export const MILLRACE_BIN = fileURLToPath(new URL('../../../dist/millrace.js', import.meta.url));

export type Properties = Readonly<Record<string, string | number | boolean>>;

export interface BrokerProcessOptions {
  /** A command that runs the broker, such as a tracer. */
  readonly wrapper?: readonly string[];
  /** Leaves out the checks that only tests want. */
  readonly forBenchmark?: boolean;
}

/** Runs the built `millrace broker` on free loopback ports, with its data in a temporary folder. */
export async function startBrokerProcess(
  properties: Properties = {},
  options: BrokerProcessOptions = {},
): Promise<BrokerProcess> {
  const broker = new BrokerProcess(properties, options);
  try {
    await broker.start();
  } catch (error) {
    await broker.close();
    throw error;
  }
  return broker;
}

export class BrokerProcess {
  readonly host = '127.0.0.1';
  readonly dataDir = mkdtempSync(join(tmpdir(), 'millrace-'));
  /** The same after a restart. */
  port = 0;
  adminPort = 0;
  /** What the present run has written to stderr. */
  log = '';
  /** Applies from the next start on. */
  wrapper: readonly string[];
  #properties: Properties;
  readonly #options: BrokerProcessOptions;
  #child: ChildProcess | undefined;
  #exited: Promise<unknown[]> = Promise.resolve([]);

  constructor(properties: Properties, options: BrokerProcessOptions) {
    this.#properties = properties;
    this.#options = options;
    this.wrapper = options.wrapper ?? [];
  }

  get address(): string {
    return `${this.host}:${this.port}`;
  }

  get pid(): number {
    return this.#child!.pid!;
  }

  connect(): Promise<Connection> {
    return Connection.open({ host: this.host, port: this.port, clientId: 'test' });
  }

  /** The sum of the samples whose name and labels start with the text. */
  async metric(prefix: string): Promise<number> {
    const text = await (await fetch(`http://${this.host}:${this.adminPort}/metrics`)).text();
    const samples = text.split('\n').filter((line) => line.startsWith(prefix));
    if (samples.length === 0) throw new Error(`The broker has no metric ${prefix}.`);
    return samples.reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
  }

  /** Rejects with the broker's message if it ends before it is ready. */
  async start(changes: Properties = {}): Promise<void> {
    this.#properties = { ...this.#properties, ...changes };
    const properties = {
      'log.dirs': this.dataDir,
      listeners: `PLAINTEXT://${this.address}`,
      'admin.listener': `${this.host}:0`,
      'group.initial.rebalance.delay.ms': 0,
      ...this.#properties,
    };
    const overrides = Object.entries(properties).flatMap(([key, value]) => ['--override', `${key}=${value}`]);
    const [command, ...commandArguments] = [...this.wrapper, process.execPath, MILLRACE_BIN, 'broker', ...overrides];
    const env = { PATH: process.env.PATH, ...(!this.#options.forBenchmark && { MILLRACE_POISON_BUFFERS: '1' }) };
    const child = (this.#child = spawn(command!, commandArguments, { env, stdio: ['ignore', 'pipe', 'pipe'] }));
    this.log = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.log += text));
    this.#exited = once(child, 'close');

    const ready = once(createInterface(child.stdout), 'line') as Promise<[string]>;
    const [line] = await Promise.race([ready, this.#exited.then(() => [undefined])]);
    if (line === undefined) throw new Error(`The broker did not start:\n${this.log}`);
    this.port = Number(/ready on [^:]+:\/\/\S+?:(\d+)/.exec(line)?.[1]);
    this.adminPort = Number(/http:\/\/\S+:(\d+)/.exec(line)?.[1]);
  }

  /** Resolves to the exit status, which is null when the signal killed it. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.#child?.kill(signal);
    return await this.exited();
  }

  /** Resolves to the exit status, without asking the broker to end. */
  async exited(): Promise<number | null> {
    const [status] = await this.#exited;
    return status as number | null;
  }

  async restart(signal: NodeJS.Signals = 'SIGTERM', changes: Properties = {}): Promise<void> {
    await this.stop(signal);
    await this.start(changes);
  }

  /** Ends the broker and removes its data. */
  async close(): Promise<void> {
    await this.stop('SIGKILL');
    rmSync(this.dataDir, { recursive: true, force: true });
  }
}

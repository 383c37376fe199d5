import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { MILLRACE_BIN } from '@millrace/testing';
import { onTestFinished } from 'vitest';

/** A working directory in which to run `millrace`. It goes with the test, and so does whatever runs in it. */
export class Sandbox {
  readonly path = mkdtempSync(join(tmpdir(), 'millrace-cli-'));

  constructor() {
    onTestFinished(() => rmSync(this.path, { recursive: true, force: true }));
  }

  /** Resolves when the command has printed its first line, or has ended. */
  async run(commandArguments: readonly string[], variables?: NodeJS.ProcessEnv): Promise<Run> {
    const { printed, stop } = this.launch(commandArguments, variables);
    const firstLine = await printed;
    const ports = Array.from(firstLine.matchAll(/(\w+):\/\/[\d.]+:(\d+)/g), ([, name, port]) => [name!, Number(port)]);
    return { firstLine, ports: Object.fromEntries(ports) as Run['ports'], stop };
  }

  launch(commandArguments: readonly string[], variables: NodeJS.ProcessEnv = {}): Launch {
    const child = spawn(process.execPath, [MILLRACE_BIN, ...commandArguments], { cwd: this.path, env: variables });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    const ended = once(child, 'close').then(([status]) => ({ status: status as number | null, stderr }));
    const stop = (signal: NodeJS.Signals = 'SIGTERM'): Promise<Ending> => {
      child.kill(signal);
      return ended;
    };
    onTestFinished(async () => {
      await stop('SIGKILL');
    });

    const printed = once(createInterface(child.stdout), 'line').then(([line]) => line as string);
    return { printed: Promise.race([printed, ended.then(() => '')]), stop };
  }

  /** Like `run`, and rejects unless the service is ready. */
  async start(commandArguments: readonly string[], variables?: NodeJS.ProcessEnv): Promise<Run> {
    const run = await this.run(commandArguments, variables);
    if (!run.firstLine.includes('ready')) throw new Error(`Millrace did not start:\n${(await run.stop()).stderr}`);
    return run;
  }
}

interface Launch {
  /** The first line, which is empty if the command ends without one. */
  readonly printed: Promise<string>;
  readonly stop: Run['stop'];
}

interface Run {
  readonly firstLine: string;
  /** By listener name, and `http` for health and metrics. */
  readonly ports: Readonly<Record<string, number>>;
  readonly stop: (signal?: NodeJS.Signals) => Promise<Ending>;
}

interface Ending {
  readonly status: number | null;
  readonly stderr: string;
}

export function overrides(properties: Record<string, string | number>): string[] {
  return Object.entries(properties).flatMap(([key, value]) => ['--override', `${key}=${value}`]);
}

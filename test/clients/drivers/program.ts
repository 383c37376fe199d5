import { spawn, spawnSync, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

/** A client that prints one JSON value a line, and lasts no longer than the test. */
export class Program<Line> {
  readonly lines: Line[] = [];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<unknown[]>;
  #stderr = '';

  constructor(command: string, commandArguments: readonly string[]) {
    this.#child = spawn(command, commandArguments);
    this.#exited = once(this.#child, 'close');
    createInterface(this.#child.stdout).on('line', (line) => this.lines.push(JSON.parse(line) as Line));
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => (this.#stderr += text));
    this.#child.stdin.on('error', (error) => (this.#stderr += `${error.message}\n`));
    onTestFinished(async ({ task }) => {
      await this.kill();
      if (task.result?.state === 'fail') console.error(`${command} wrote:\n${this.#stderr}`);
    });
  }

  write(lines: readonly string[]): void {
    this.#child.stdin.write(lines.map((line) => `${line}\n`).join(''));
  }

  /** Ends the input, and resolves to the output once the program has succeeded. */
  async finish(lastLines: readonly string[] = []): Promise<Line[]> {
    this.write(lastLines);
    this.#child.stdin.end();
    const [status] = await this.#exited;
    if (status !== 0) throw new Error(`${this.#child.spawnfile} ended with status ${String(status)}`);
    return this.lines;
  }

  async kill(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }
}

/** Throws `advice` unless the command succeeds. */
export function requireProgram(command: string, commandArguments: readonly string[], advice: string): void {
  const { status, error, stderr } = spawnSync(command, commandArguments, { encoding: 'utf8' });
  if (status !== 0) throw new Error(`${advice}\n${error?.message ?? stderr}`);
}

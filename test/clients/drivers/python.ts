import { fileURLToPath } from 'node:url';
import { ALL_CODECS, type Client, type ConsumedRecord } from '../scenario.ts';
import { Program, requireProgram } from './program.ts';

export function pythonClient(name: string, script: string): Client {
  return {
    name,
    codecs: ALL_CODECS,
    produce: ({ records, ...job }) => startPython(script, 'produce', job).finish(asJsonLines(records)),
    consume: (job) => startPython<ConsumedRecord>(script, 'consume', job).finish(),
  };
}

/** Calls the script's function `action`, with the job's fields as its arguments. */
export function startPython<Line>(script: string, action: string, job: object): Program<Line> {
  return new Program(PYTHON, [fileURLToPath(new URL(script, import.meta.url)), action, JSON.stringify(job)]);
}

/** `packages` maps each module to the conda-forge package that has it. */
export function requirePython(packages: Record<string, string>): void {
  const names = Object.values(packages).join(' ');
  requireProgram(
    PYTHON,
    ['-c', `import ${Object.keys(packages).join(', ')}`],
    `This test needs Python with ${names}. Run "micromamba create -p DIR -c conda-forge ${names}", ` +
      'then put DIR/bin on PATH or set MILLRACE_TEST_PYTHON to DIR/bin/python3.',
  );
}

export function asJsonLines(values: readonly object[]): string[] {
  return values.map((value) => JSON.stringify(value));
}

const PYTHON = process.env.MILLRACE_TEST_PYTHON ?? 'python3';

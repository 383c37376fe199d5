import { pino } from 'pino';

export function createLogger({ service, level }: { service: string; level: LogLevel }): Logger {
  return pino(
    {
      level,
      base: { service },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
      serializers: { error: pino.stdSerializers.err },
    },
    lossy(process.stderr),
  );
}

export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  child(fields: Record<string, unknown>): Logger;
}

interface LogMethod {
  /** An Error in the field `error` or `err` is written with its stack and causes. */
  (fields: object, message: string): void;
  (message: string): void;
}

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export const silentLogger: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  child: () => silentLogger,
};

const MAX_UNWRITTEN_BYTES = 1024 * 1024;

/** A full disk, a closed pipe or a reader that has stalled costs lines, never the service. */
export function lossy(stream: NodeJS.WriteStream): { write(line: string): void } {
  if (!stream.listeners('error').includes(ignore)) stream.on('error', ignore);
  return {
    write(line) {
      if (stream.writableLength < MAX_UNWRITTEN_BYTES) stream.write(line);
    },
  };
}

function ignore(): void {}

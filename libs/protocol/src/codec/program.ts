/**
 * Collects generated functions and compiles them. Each version of each structure gets its own source text, so that
 * the engine sees one object shape at every property access. The text comes from definitions, never from the wire.
 */
export class Program {
  readonly #declarations: string[] = [];

  /** Declares a constant and returns its name. */
  constant(expression: string): string {
    const name = `$${this.#declarations.length}`;
    this.#declarations.push(`const ${name} = ${expression};`);
    return name;
  }

  /** Declares a function and returns its name. */
  function(parameters: string, statements: readonly string[]): string {
    return this.constant(`(${parameters}) => {\n${statements.join('\n')}\n}`);
  }

  compile(entry: string, imports: Record<string, unknown> = {}): unknown {
    const source = ['"use strict";', ...this.#declarations, `return ${entry};`].join('\n');
    // oxlint-disable-next-line typescript/no-implied-eval
    return new Function(...Object.keys(imports), source)(...Object.values(imports));
  }
}

/** Source text that builds a fresh copy of the value, so that decoded messages never share a default. */
export function literal(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (Buffer.isBuffer(value)) return `Buffer.from(${literal([...value])})`;
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  const properties = Object.entries(value).map(([name, property]) => `${literal(name)}: ${literal(property)}`);
  return `{ ${properties.join(', ')} }`;
}

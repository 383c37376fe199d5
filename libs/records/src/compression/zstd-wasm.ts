import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** Node's type definitions leave WebAssembly out. */
declare const WebAssembly: {
  Module: new (code: Buffer) => object;
  Instance: new (module: object, imports: object) => object;
};

/** libzstd's C interface. A negative size is an error code. */
interface Libzstd {
  readonly HEAPU8: Uint8Array;
  _malloc(size: number): number;
  _free(address: number): void;
  _ZSTD_compress(output: number, capacity: number, input: number, size: number, level: number): number;
  _ZSTD_decompress(output: number, capacity: number, input: number, size: number): number;
}

interface EmscriptenModule extends Libzstd {
  instantiateWasm(imports: object, receive: (instance: object) => void): void;
  init(): void;
}

/** WebAssembly memory never shrinks, so an instance that has grown past this is replaced. */
const MAX_KEPT_HEAP_BYTES = 20 * 1024 * 1024;

let compiled: object | undefined;
/** The instance between calls, and the memory that still holds its last input and output. */
let idle: { readonly libzstd: Libzstd; readonly allocation: number } | undefined;

/**
 * Copies `bytes` into an instance and hands `call` their address and that of `capacity` bytes for its output.
 * Returns libzstd's error code, or a view of the output that is valid until the next call.
 */
export function callLibzstd(
  bytes: Buffer,
  capacity: number,
  call: (libzstd: Libzstd, input: number, output: number) => number,
): Buffer | number {
  idle?.libzstd._free(idle.allocation);
  const libzstd = idle?.libzstd ?? instantiate();
  idle = undefined; // An instance that throws is never used again.

  const input = libzstd._malloc(bytes.length + capacity);
  if (input === 0) throw new RangeError(`zstd has no memory for ${bytes.length + capacity} bytes.`);
  const output = input + bytes.length;
  libzstd.HEAPU8.set(bytes, input);
  const size = call(libzstd, input, output);

  if (libzstd.HEAPU8.length <= MAX_KEPT_HEAP_BYTES) idle = { libzstd, allocation: input };
  return size < 0 ? size : Buffer.from(libzstd.HEAPU8.buffer, output, size);
}

/**
 * The package's own entry point starts asynchronously, trusts a frame's declared size and holds one
 * instance for good. Its Emscripten module has none of these faults when each instance loads its own copy.
 */
function instantiate(): Libzstd {
  const require = createRequire(import.meta.url);
  const folder = dirname(require.resolve('@bokuweb/zstd-wasm'));
  const modulePath = join(folder, 'zstd.js');
  const { Module } = require(modulePath) as { Module: EmscriptenModule };
  delete require.cache[modulePath];

  const code = (compiled ??= new WebAssembly.Module(readFileSync(join(folder, 'zstd.wasm'))));
  Module.instantiateWasm = (imports, receive) => receive(new WebAssembly.Instance(code, imports));
  Module.init();
  return Module;
}

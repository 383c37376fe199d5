import { createRequire } from 'node:module';

/** Loads a native library on first use, so that a process pays only for the codecs that it meets. */
export function lazyRequire<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}

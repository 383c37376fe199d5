/** The partition that holds a coordinator key, by Kafka's rule: the absolute value of Java's `String.hashCode`. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  // The least int32 has no absolute value in Java, and Kafka takes 0 for it.
  return hash === -(2 ** 31) ? 0 : Math.abs(hash) % partitionCount;
}

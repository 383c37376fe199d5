/** No entry is larger, so that any store can hold the log. A change may span several. */
export const MAX_ENTRY_BYTES = 1 << 20;

/** The one ordered log that the controller's state comes from. It does not look inside its entries. */
export interface MetadataLog {
  /** The committed entries in order, from the latest snapshot or an earlier one on. */
  replay(): AsyncIterable<Buffer>;
  /** Resolves when all are committed. After a failure, only the first few of them may be in the log. */
  append(entries: readonly Buffer[]): Promise<void>;
  /** Replaces all entries so far with the chunks of a snapshot. */
  compact(chunks: readonly Buffer[]): Promise<void>;
}

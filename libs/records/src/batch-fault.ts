export interface BatchRules {
  readonly maxDecompressedBytes: number;
  /** True for a compacted topic. */
  readonly requireKeys: boolean;
  /** The range of record timestamps to accept, both ends included. */
  readonly minTimestamp: number;
  readonly maxTimestamp: number;
  /** The broker will set the time, so the records' own timestamps do not matter. */
  readonly logAppendTime: boolean;
}

export interface BatchFault {
  readonly kind: 'corrupt' | 'invalid' | 'unsupported-compression' | 'too-large' | 'bad-timestamp';
  readonly message: string;
  readonly recordIndex?: number;
}

export function corrupt(message: string): BatchFault {
  return { kind: 'corrupt', message };
}

export function invalid(message: string): BatchFault {
  return { kind: 'invalid', message };
}

/** The names in a partition's folder. A revision counts how often compaction has rewritten a segment. */

export const TOPIC_ID_FILE = 'partition.metadata';
export const DISCARDED_SUFFIX = '.deleted';

const SEGMENT_FILE = /^\d{20}\.log$/;
const OWN_FILE = /^(partition\.metadata$|\d{20}[.-])/;

const padded = (baseOffset: number): string => String(baseOffset).padStart(20, '0');

export const segmentFileName = (baseOffset: number): string => `${padded(baseOffset)}.log`;
export const indexFileName = (baseOffset: number, revision: number): string => `${padded(baseOffset)}-${revision}.idx`;

/** What a rewritten segment is called until a checkpoint has recorded it. */
export const cleanedFileName = (baseOffset: number, revision: number): string =>
  `${padded(baseOffset)}-${revision}.cleaned`;

export const isOwnFileName = (name: string): boolean => OWN_FILE.test(name);

export function segmentBaseOffsets(fileNames: Iterable<string>): number[] {
  return [...fileNames]
    .filter((name) => SEGMENT_FILE.test(name))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
}

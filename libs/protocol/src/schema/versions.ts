export interface Versions {
  readonly min: number;
  readonly max: number;
  /** The first version with compact lengths and tagged fields (KIP-482), if there is one. */
  readonly flexibleSince?: number;
}

export function hasVersion({ min, max }: Versions, version: number): boolean {
  return version >= min && version <= max;
}

export function isFlexible({ flexibleSince = Infinity }: Versions, version: number): boolean {
  return version >= flexibleSince;
}

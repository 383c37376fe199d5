/** Going on from an impossible state could lose data, so the caller must let the process stop. */
export function invariant(holds: boolean, what: string): asserts holds {
  if (!holds) throw new Error(`Raft invariant broken: ${what}`);
}

import type { PartitionMetadata } from '../metadata-image.ts';
import { NO_LEADER } from '../metadata-records.ts';

/** What a partition's state depends on, besides its last record. */
export interface PartitionRules {
  readonly minInSyncReplicas: number;
  readonly allowsUncleanElection: boolean;
  isUnfenced(brokerId: number): boolean;
}

/** What an operation wants. With none of it, the partition only follows the rules. */
export interface PartitionIntent {
  readonly isr?: readonly number[];
  /** A broker that can no longer be trusted to have what it once had. */
  readonly ineligibleId?: number;
  readonly election?: 'preferred' | 'unclean';
  /** Starts a reassignment, or replaces the one under way. */
  readonly moveTo?: readonly number[];
}

type Placement = Pick<PartitionMetadata, 'replicas' | 'movingFrom' | 'movingTo'>;
type Candidates = Pick<PartitionMetadata, 'isr' | 'elr'>;

/**
 * Every change of a partition is made here.
 *
 * Invariant: each member of the ISR and of the ELR holds all below the high watermark. One who leaves the ISR does so
 * at that moment, and goes on doing so while the ISR is smaller than `minIsr`, since the mark stands still (KIP-966).
 */
export function nextPartition(
  current: PartitionMetadata,
  rules: PartitionRules,
  intent: PartitionIntent = {},
): PartitionMetadata {
  const remaining = (intent.isr ?? current.isr).filter((id) => rules.isUnfenced(id));
  const eligible = [...current.elr, ...current.isr].filter(
    (id) => !remaining.includes(id) && id !== intent.ineligibleId,
  );
  const mayBeUnclean = rules.allowsUncleanElection || intent.election === 'unclean';
  const candidates =
    remaining.length > 0 ? { isr: remaining, elr: eligible } : revive(current, eligible, rules, mayBeUnclean);

  const moving = intent.moveTo ? startMove(current, intent.moveTo, candidates) : current;
  const { replicas, movingFrom, movingTo } = canEndMove(moving, candidates, rules)
    ? settledOn(moving.movingTo)
    : moving;
  const minIsr = minIsrOf({ replicas, movingFrom, movingTo }, rules.minInSyncReplicas);
  const isr = candidates.isr.filter((id) => replicas.includes(id));
  const elr = isr.length >= minIsr ? [] : candidates.elr.filter((id) => replicas.includes(id));

  const wanted = intent.election === 'preferred' ? [replicas[0]!, current.leaderId] : [current.leaderId];
  const leaderId = [...wanted, ...replicas].find((id) => isr.includes(id)) ?? NO_LEADER;
  // A dropped replica deletes its log when it learns of that, so it must not be let back into the ISR before then.
  const dropsReplica = current.replicas.some((id) => !replicas.includes(id));
  const leaderEpoch = current.leaderEpoch + (leaderId === current.leaderId && !dropsReplica ? 0 : 1);
  const partitionEpoch = current.partitionEpoch + 1;
  return { ...current, replicas, isr, elr, minIsr, leaderId, leaderEpoch, partitionEpoch, movingFrom, movingTo };
}

/** All replicas of an empty log are in sync, so a new partition is one whose fenced replicas have just left the ISR. */
export function firstPartition(
  topicId: string,
  index: number,
  replicas: readonly number[],
  rules: PartitionRules,
): PartitionMetadata {
  const state = { isr: [...replicas], elr: [], minIsr: 0, leaderId: NO_LEADER, leaderEpoch: -1, partitionEpoch: -1 };
  return nextPartition({ kind: 'partition', topicId, index, ...settledOn(replicas), ...state }, rules);
}

/** Whether the records differ in more than their partition epoch. */
export function differs(a: PartitionMetadata, b: PartitionMetadata): boolean {
  const isSame = (list: 'replicas' | 'isr' | 'elr' | 'movingFrom' | 'movingTo'): boolean =>
    a[list].length === b[list].length && a[list].every((id, position) => id === b[list][position]);
  return a.leaderId !== b.leaderId || a.minIsr !== b.minIsr || !LISTS.every(isSame);
}

const LISTS = ['replicas', 'isr', 'elr', 'movingFrom', 'movingTo'] as const;

export function isMoving({ movingTo }: Placement): boolean {
  return movingTo.length > 0;
}

/** Finds a replica to start an ISR that is empty. */
function revive(
  { replicas, movingFrom }: Placement,
  elr: number[],
  rules: PartitionRules,
  mayBeUnclean: boolean,
): Candidates {
  const heir = replicas.find((id) => elr.includes(id) && rules.isUnfenced(id));
  if (heir !== undefined) return { isr: [heir], elr: elr.filter((id) => id !== heir) };
  // A replica that is being added may have next to nothing yet.
  const survivor = mayBeUnclean ? [...movingFrom, ...replicas].find((id) => rules.isUnfenced(id)) : undefined;
  // Its log becomes the truth, which the ELR is not known to hold.
  return survivor === undefined ? { isr: [], elr } : { isr: [survivor], elr: [] };
}

/** Replicas that an earlier target brought in stay to the end if they could lead. */
function startMove(current: Placement, target: readonly number[], { isr, elr }: Candidates): Placement {
  const movingFrom = isMoving(current) ? current.movingFrom : current.replicas;
  return { replicas: [...new Set([...target, ...movingFrom, ...isr, ...elr])], movingFrom, movingTo: [...target] };
}

/** The new replicas must be in sync, and dropping the old ones must not take copies that the partition depends on. */
function canEndMove(placement: Placement, { isr, elr }: Candidates, rules: PartitionRules): boolean {
  const { movingFrom, movingTo } = placement;
  if (!isMoving(placement) || !movingTo.every((id) => movingFrom.includes(id) || isr.includes(id))) return false;
  const minIsr = minIsrOf(settledOn(movingTo), rules.minInSyncReplicas);
  const keepsEnough = (holders: readonly number[]): boolean =>
    holders.filter((id) => movingTo.includes(id)).length >= Math.min(holders.length, minIsr);
  return keepsEnough(isr) && keepsEnough([...isr, ...elr]);
}

function settledOn(replicas: readonly number[]): Placement {
  return { replicas: [...replicas], movingFrom: [], movingTo: [] };
}

/** The setting counts as at most the number of replicas. */
export function minIsrOf(placement: Placement, minInSyncReplicas: number): number {
  const { replicas, movingFrom, movingTo } = placement;
  return Math.min(
    minInSyncReplicas,
    isMoving(placement) ? Math.min(movingFrom.length, movingTo.length) : replicas.length,
  );
}

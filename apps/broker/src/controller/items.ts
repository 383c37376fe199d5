// An admin request lists items. Each succeeds or is refused by itself, and those that succeed make one change.

import { isRefusal, type Refusal } from '../refusal.ts';
import type { Controller, Decision } from './controller.ts';
import type { MetadataImage } from './metadata-image.ts';

/** One result for each item, in their order. */
export type ItemDecisions<Result> = Decision<(Result | Refusal)[]>;

/** Runs an operation on items. When its change cannot be stored, every item gets that refusal. */
export async function changeItems<Item, Result>(
  controller: Controller,
  { items, validateOnly = false }: { readonly items: readonly Item[]; readonly validateOnly?: boolean },
  operation: (image: MetadataImage) => ItemDecisions<Result>,
): Promise<[Item, Result | Refusal][]> {
  const results = await controller.change((image) => {
    const decision = operation(image);
    return validateOnly ? { ...decision, records: [] } : decision;
  });
  return items.map((item, index) => [item, isRefusal(results) ? results : results[index]!]);
}

export function decideEach<Item, Result>(
  items: readonly Item[],
  decide: (item: Item) => Decision<Result> | Refusal,
): ItemDecisions<Result> {
  const decisions = items.map(decide);
  return {
    records: decisions.flatMap((decision) => (isRefusal(decision) ? [] : decision.records)),
    result: decisions.map((decision) => (isRefusal(decision) ? decision : decision.result)),
  };
}

/** The keys that occur more than once. */
export function repeated<Key>(keys: readonly Key[]): Set<Key> {
  const seen = new Set<Key>();
  const repeats = new Set<Key>();
  for (const key of keys) (seen.has(key) ? repeats : seen).add(key);
  return repeats;
}

/** Keeps one item for each key, where the first of them stood. */
export function uniqueBy<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

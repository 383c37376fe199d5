/** The last index below `count` that matches, or -1. Matching indexes must all come before the others. */
export function lastIndexWhere(count: number, matches: (index: number) => boolean): number {
  let low = -1;
  let high = count - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (matches(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

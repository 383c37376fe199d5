export interface QueuedEvent {
  readonly dueMs: number;
  readonly sequence: number;
  /** Clearing it cancels the event. */
  task: (() => void) | undefined;
}

/** A binary heap. Events that are due together keep the order in which they were added. */
export class EventQueue {
  readonly #heap: QueuedEvent[] = [];
  #sequence = 0;

  add(dueMs: number, task: () => void): QueuedEvent {
    const heap = this.#heap;
    const event = { dueMs, sequence: this.#sequence++, task };
    let index = heap.length;
    for (let parent; index > 0 && comesFirst(event, heap[(parent = (index - 1) >> 1)]!); index = parent) {
      heap[index] = heap[parent]!;
    }
    return (heap[index] = event);
  }

  takeFirst(): QueuedEvent | undefined {
    for (let first; (first = this.#heap[0]);) {
      this.#dropFirst();
      if (first.task) return first;
    }
    return undefined;
  }

  #dropFirst(): void {
    const heap = this.#heap;
    const last = heap.pop()!;
    let index = 0;
    for (let child = 1; child < heap.length; index = child, child = 2 * index + 1) {
      if (child + 1 < heap.length && comesFirst(heap[child + 1]!, heap[child]!)) child++;
      if (comesFirst(last, heap[child]!)) break;
      heap[index] = heap[child]!;
    }
    if (heap.length > 0) heap[index] = last;
  }
}

function comesFirst(a: QueuedEvent, b: QueuedEvent): boolean {
  return a.dueMs < b.dueMs || (a.dueMs === b.dueMs && a.sequence < b.sequence);
}

/** Runs `work` at once, and then at most once in each `pause` for as long as it is called. */
export function throttled(work: () => void, pause: number): () => void {
  let due = false;
  let last = -Infinity;
  return () => {
    if (!due) {
      due = true;
      const run = () => {
        due = false;
        last = performance.now();
        work();
      };
      const wait = last + pause - performance.now();
      if (wait > 0) {
        setTimeout(run, wait);
      } else {
        queueMicrotask(run);
      }
    }
  };
}

/** Runs `work` once calls have stopped for `pause`. */
export function debounced(work: () => void, pause: number): () => void {
  let timer: number | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, pause);
  };
}

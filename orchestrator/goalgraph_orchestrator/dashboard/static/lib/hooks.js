// Loading data and running actions, each with its error.
import { useEffect, useMemo, useState } from "preact/hooks";
import { writes } from "./store.js";

const RETRY_MS = 1500;

/**
 * The result of `load`, which starts afresh when `keys` change. It loads again in place every `everyMs` until
 * `isFinal`, when `version` changes, after a write and through an outage, one load at a time.
 */
export function useData(load, keys, { everyMs, isFinal, version } = {}) {
  const [, redraw] = useState();
  const slot = useMemo(() => ({}), keys);
  slot.load = load;

  async function run() {
    clearTimeout(slot.timer);
    if (slot.isClosed) return;
    slot.isStale = slot.isLoading;
    if (slot.isLoading) return;
    slot.isLoading = true;
    try {
      Object.assign(slot, { data: await slot.load(), error: null });
    } catch (error) {
      slot.error = error;
    }
    slot.isLoading = false;
    redraw({});
    const delay = slot.isStale ? 0 : slot.error?.isOutage ? RETRY_MS : slot.data && isFinal?.(slot.data) ? undefined : everyMs;
    if (delay !== undefined) slot.timer = setTimeout(runWhenSeen, delay);
  }

  function runWhenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", run, { once: true });
    else run();
  }

  useEffect(() => void run(), [slot, version, writes.use()]);
  useEffect(() => () => (slot.isClosed = true), [slot]);
  return { data: slot.data, error: slot.error };
}

/** `run(work)` keeps track of whether the work is under way, and of how it failed. */
export function useAction() {
  const [state, setState] = useState({});
  async function run(work) {
    setState({ isBusy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run };
}

/** The time, drawn again every so often while `isTicking`. */
export function useNow(isTicking = true, everyMs = 1000) {
  const [, redraw] = useState();
  useEffect(() => {
    if (!isTicking) return;
    const timer = setInterval(() => redraw({}), everyMs);
    return () => clearInterval(timer);
  }, [isTicking, everyMs]);
  return Date.now();
}

export function useTitle(title) {
  useEffect(() => void (document.title = `${title} · goalgraph`), [title]);
}

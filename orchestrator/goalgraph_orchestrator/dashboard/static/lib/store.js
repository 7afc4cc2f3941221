// The few values that the whole page shares.
import { useLayoutEffect, useState } from "preact/hooks";

export function createStore(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        listeners.add(show);
        show(value);
        return () => listeners.delete(show);
      }, []);
      return value;
    },
  };
}

/** Who is signed in: undefined until that is known, null for nobody. */
export const identity = createStore(undefined);
export const isOffline = createStore(false);
/** Counts this page's writes, so that whatever is on show loads again after one. */
export const writes = createStore(0);

export const may = (scope) => Boolean(identity.get()?.scopes.includes(scope));

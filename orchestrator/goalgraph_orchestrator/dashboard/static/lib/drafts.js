// What a person has typed and not yet sent. It lasts as long as the tab, through Back, a reload and an error.
import { useState } from "preact/hooks";
import { identity } from "./store.js";

/** `field(name)` gives a control its attributes. `forget` empties the form, and `discard` leaves it on show as it is. */
export function useDraft(form) {
  const key = `goalgraph.draft ${identity.get().tenant} ${form}`;
  const [values, setValues] = useState(() => JSON.parse(sessionStorage.getItem(key)) ?? {});
  function keep(next) {
    setValues(next);
    try {
      sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      sessionStorage.removeItem(key); // Too large to store, and an older draft must not come back in its place.
    }
  }
  const set = (name, value) => keep({ ...values, [name]: value });
  return {
    values,
    set,
    field: (name, initial = "") => ({ name, value: values[name] ?? initial, onInput: (event) => set(name, event.target.value) }),
    checkbox: (name) => ({ name, type: "checkbox", checked: Boolean(values[name]), onChange: (event) => set(name, event.target.checked) }),
    forget: () => keep({}),
    discard: () => sessionStorage.removeItem(key),
  };
}

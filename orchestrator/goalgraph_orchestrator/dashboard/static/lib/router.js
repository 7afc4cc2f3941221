// The place in the dashboard lives in the address's fragment, so every view has a link.
import { queryString } from "./api.js";
import { createStore } from "./store.js";

function current() {
  const [place, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { parts: place.split("/").filter(Boolean), query: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = createStore(current());
addEventListener("hashchange", () => route.set(current()));

export const link = (parts, query) => `#/${parts.join("/")}${queryString(query)}`;

/** This page, with some of its query changed. */
export const linkHere = (changes) => link(route.get().parts, { ...route.get().query, ...changes });

export const go = (address) => location.assign(address);

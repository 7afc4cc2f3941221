// A goal's events. EventSource cannot send the session's header, so this reads the stream itself.
import { path, send } from "./api.js";

const RECONNECT_MS = 1500;
// The service sends a sign of life every 15 seconds. A network that fails may send nothing at all.
const SILENCE_MS = 40_000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const visibilityChange = (signal) =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/**
 * Hands on every event after the number `after`, once and in order, through any outage, until `signal` aborts.
 * Those that come only with `live` have no number.
 */
export async function followEvents(goalId, after, onEvents, signal, live = false) {
  while (!signal.aborted) {
    // A browser allows six connections to a host, so a tab in the background gives its own up.
    if (document.hidden) await visibilityChange(signal);
    const connection = new AbortController();
    const ended = AbortSignal.any([signal, connection.signal]);
    visibilityChange(ended).then(() => connection.abort());
    try {
      const response = await send("GET", path("goals", goalId, "events"), { query: { after, live }, signal: ended });
      for await (const events of batches(response.body, connection)) {
        after = events.findLast((event) => event.id)?.id ?? after;
        onEvents(events);
      }
    } catch (error) {
      if (error.status && !error.isOutage) return onEvents([]);
    } finally {
      connection.abort();
    }
    // The stream also ends with the goal, which someone may yet retry.
    await pause(RECONNECT_MS);
  }
}

async function* batches(body, connection) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  function read() {
    const timer = setTimeout(() => connection.abort(), SILENCE_MS);
    return reader.read().finally(() => clearTimeout(timer));
  }
  let rest = "";
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    const events = lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
    if (events.length) yield events;
  }
}

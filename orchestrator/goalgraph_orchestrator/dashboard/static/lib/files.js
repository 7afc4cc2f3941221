// Sending a goal's input files, and saving those that it produced.
import { hex, path, post, send } from "./api.js";

const AT_ONCE = 4;
const SAVE_MS = 60_000;

/** The files of an input by path. A folder's own name is not part of a path, and hidden files stay behind. */
export function chosenFiles(list) {
  const named = Array.from(list, (file) => [file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name, file]);
  const isHidden = ([name, file]) => file.webkitRelativePath && /(^|\/)(\.|node_modules\/|__pycache__\/)/.test(name);
  return new Map(named.filter((each) => !isHidden(each)));
}

/** Sends what the service does not have yet, and returns the `files` of a submission. */
export async function upload(files) {
  const entries = [];
  const byHash = new Map();
  for (const [name, file] of files) {
    const entry = crypto.subtle ? await entryOf(file) : await textOf(name, file);
    entries.push([name, entry]);
    if (entry.hash) byHash.set(entry.hash, file);
  }
  const missing = byHash.size ? (await post(path("blobs", "missing"), { hashes: [...byHash.keys()] })).hashes : [];
  async function sendMissing() {
    for (let hash; (hash = missing.pop()); ) await send("PUT", path("blobs", hash), { body: byHash.get(hash) });
  }
  await Promise.all(Array.from({ length: AT_ONCE }, sendMissing));
  return Object.fromEntries(entries);
}

async function entryOf(file) {
  const digest = await crypto.subtle.digest("SHA-256", await file.arrayBuffer());
  return { hash: hex(new Uint8Array(digest)), size: file.size };
}

// Browsers offer SHA-256 only over HTTPS and on localhost. Elsewhere, text can still travel in the submission.
async function textOf(name, file) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error(`${name} is not UTF-8 text. To send such files, open the dashboard over HTTPS or on localhost.`);
  }
}

export async function download(address, name) {
  const content = await (await send("GET", address)).blob();
  // Without this type, a browser could show the file as a page of this origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVE_MS);
}

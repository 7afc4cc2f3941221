// Sending a goal's input files, and saving those that it produced.
import { hex, path, send } from "./api.js";

const AT_ONCE = 4;
const SAVE_MS = 60_000;

const ask = async (address, json) => (await send("POST", address, { json })).json();
const withoutTop = (name) => name.slice(name.indexOf("/") + 1);

/** A folder's files as [path, file], without those that the command line would leave out. The service has the rules. */
async function sifted(all) {
  const gitignores = {};
  for (const [name, file] of all.filter(([, file]) => file.name === ".gitignore")) {
    gitignores[name.slice(0, -file.name.length)] = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
  }
  const skipped = await ask("forms/folder", { paths: all.map(([name]) => name), gitignores });
  const isSkipped = (name) => [...name.matchAll(/\/|$/g)].some(({ index }) => Object.hasOwn(skipped, name.slice(0, index + 1)));
  return { chosen: all.filter(([name]) => !isSkipped(name)), skipped, isFolder: true };
}

/** What a file input gave. A file that was picked by itself is meant, whatever its name. */
export async function picked(files) {
  if (files[0]?.webkitRelativePath) return sifted(files.map((file) => [withoutTop(file.webkitRelativePath), file]));
  return { chosen: files.map((file) => [file.name, file]), skipped: {} };
}

/** One folder gives its content, as when it is picked. Among other things, it keeps its name. */
export async function dropped({ items, files }) {
  const entries = Array.from(items, (item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return picked([...files]);
  const all = (await Promise.all(entries.map(filesUnder))).flat();
  return sifted(entries.length > 1 ? all : all.map(([name, file]) => [withoutTop(name), file]));
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  // A reader gives 100 entries at a time.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(some.map(filesUnder))));
  }
  return found.flat();
}

/** Sends what the service does not have yet, and returns the `files` of a submission. Those of an `earlier` goal are there. */
export async function upload(files, earlier) {
  const entries = [];
  const byHash = new Map();
  for (const [name, file] of files) {
    const entry = !(file instanceof File) ? file : crypto.subtle ? await entryOf(file, earlier?.get(name)) : await textOf(name, file);
    entries.push([name, entry]);
    if (entry.hash && entry !== file) byHash.set(entry.hash, file);
  }
  const missing = byHash.size ? (await ask(path("blobs", "missing"), { hashes: [...byHash.keys()] })).hashes : [];
  async function sendMissing() {
    for (let hash; (hash = missing.pop()); ) await send("PUT", path("blobs", hash), { body: byHash.get(hash) });
  }
  await Promise.all(Array.from({ length: AT_ONCE }, sendMissing));
  return Object.fromEntries(entries);
}

// A browser does not tell whether a file is executable, so one that replaces another is as that was.
async function entryOf(file, replaced) {
  const digest = await crypto.subtle.digest("SHA-256", await file.arrayBuffer());
  return { hash: hex(new Uint8Array(digest)), size: file.size, executable: replaced?.executable };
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

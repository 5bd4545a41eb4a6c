import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { cancelled, messageOf } from "./process.js";

/** The pauses between tries, and the longest silence within one, in milliseconds. */
const PAUSES = [250, 1000, 4000];
const SILENCE = 30_000;
const MOST_REDIRECTS = 10;
const MOST_BYTES = 512 << 20;

/** A file that could not be had, where another source may do. */
export class Unavailable extends Error {}

/** An answer that another try would not change. */
class Final extends Error {}

/**
 * An address without its password.
 * @param {string} url
 */
export const shown = (url) => url.replace(/\/\/[^/]*@/, "//");

/**
 * @param {URL} url
 * @returns {Promise<http.IncomingMessage>}
 */
function request(url) {
  const client = url.protocol === "https:" ? https : http;
  const agent = new client.Agent(/** @type {http.AgentOptions} */ ({ proxyEnv: process.env }));
  return new Promise((resolve, reject) => {
    const sent = client.get(url, { agent, signal: cancelled, timeout: SILENCE }, resolve);
    sent.on("error", reject).on("timeout", () => sent.destroy(new Error("the server does not answer")));
  });
}

/**
 * @param {URL} url
 * @returns {Promise<Buffer>}
 */
async function get(url, redirects = 0) {
  const response = await request(url);
  const status = response.statusCode ?? 0;
  if (status !== 200) {
    response.destroy();
    const next = status >= 300 && status < 400 && response.headers.location;
    if (next && redirects < MOST_REDIRECTS) return get(new URL(next, url), redirects + 1);
    throw new (status >= 500 || status === 408 || status === 429 ? Error : Final)(`HTTP ${status}`);
  }
  const chunks = [];
  let size = 0;
  // This throws if the connection ends before the body does.
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MOST_BYTES) throw new Final(`it is larger than ${MOST_BYTES >> 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/**
 * Gives a whole file, which the caller must check. A cut connection or a server's passing trouble is tried again.
 * @param {string} address
 */
export async function download(address) {
  if (!URL.canParse(address)) throw new Unavailable(`${shown(address)} is not an address`);
  const url = new URL(address);
  if (url.protocol === "file:") {
    if (existsSync(url)) return readFileSync(url);
    throw new Unavailable(`${address} does not exist`);
  }
  console.log(`Downloading ${shown(address)}`);
  for (let tries = 0; ; tries++) {
    try {
      return await get(url);
    } catch (error) {
      cancelled.throwIfAborted();
      const why = `${shown(address)} could not be downloaded: ${messageOf(error)}`;
      if (error instanceof Final || tries === PAUSES.length) throw new Unavailable(why);
      console.log(`${why}. Trying again.`);
      await sleep(PAUSES[tries], undefined, { signal: cancelled });
    }
  }
}

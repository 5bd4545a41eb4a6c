// Reads the two kinds of archive that the action downloads. A runner need have neither tar nor unzip.
import { gunzipSync, inflateRawSync } from "node:zlib";

/**
 * Gives one file of a .tar.gz.
 * @param {Buffer} archive
 * @param {string} name
 */
export function fromTarball(archive, name) {
  const BLOCK = 512;
  const tar = gunzipSync(archive, { chunkSize: 1 << 20 });
  for (let at = 0; tar[at]; ) {
    const size = parseInt(tar.toString("latin1", at + 124, at + 136), 8);
    if (tar.toString("utf8", at, at + 100).split("\0")[0] === name) return tar.subarray(at + BLOCK, at + BLOCK + size);
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
  throw new Error(`The release's archive has no file named ${name}.`);
}

/**
 * Gives the files of a zip archive by name, or nothing if it is not one.
 * @param {Buffer} zip
 */
export function unzip(zip) {
  const STORED = 0;
  /** @type {Map<string, Buffer>} */
  const files = new Map();
  try {
    const end = zip.lastIndexOf("PK\x05\x06");
    let entry = zip.readUInt32LE(end + 16);
    for (let left = zip.readUInt16LE(end + 10); left > 0; left--) {
      const nameEnd = entry + 46 + zip.readUInt16LE(entry + 28);
      const header = zip.readUInt32LE(entry + 42);
      const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
      const packed = zip.subarray(start, start + zip.readUInt32LE(entry + 20));
      files.set(zip.toString("utf8", entry + 46, nameEnd), zip.readUInt16LE(entry + 10) === STORED ? packed : inflateRawSync(packed));
      entry = nameEnd + zip.readUInt16LE(entry + 30) + zip.readUInt16LE(entry + 32);
    }
  } catch {
    return undefined;
  }
  return files;
}

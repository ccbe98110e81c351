// Bytes, their spellings, and the primitives of specs/ledger.md, "Signatures and hashes".

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** The input is not in the format that it should have. */
export class Malformed extends Error {}

/** @param {string} text @returns {Bytes} */
export const utf8 = (text) => new TextEncoder().encode(text);

/** @param {Bytes} bytes */
export const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {Bytes} bytes */
export const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** @param {Bytes} a @param {Bytes} b */
export const same = (a, b) => a.length === b.length && a.every((byte, at) => byte === b[at]);

/** @param {Bytes} bytes */
export const littleEndian = (bytes) => BigInt(`0x${toHex(bytes.slice().reverse())}`);

/** @param {string} text @returns {Bytes} */
export function fromHex(text) {
  if (text.length % 2 || /[^0-9a-f]/.test(text)) throw new Malformed("not lower-case hex");
  return new Uint8Array(text.length / 2).map((_, at) => parseInt(text.slice(2 * at, 2 * at + 2), 16));
}

/** @param {string} text @returns {Bytes} */
export function fromBase64(text) {
  let binary;
  try {
    binary = atob(text);
  } catch {
    throw new Malformed("not base64");
  }
  // `atob` forgives white space, lost padding and spare bits.
  if (btoa(binary) !== text) throw new Malformed("not base64 in its one spelling");
  return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
}

/** Text as people save it: UTF-8, or UTF-16 with a byte order mark. @param {Bytes} bytes */
export function decode(bytes) {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[toHex(bytes.subarray(0, 2))] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Malformed("it is not text");
  }
}

/** @param {...(Bytes | string)} parts @returns {Bytes} */
export function join(...parts) {
  const pieces = parts.map((part) => (typeof part === "string" ? utf8(part) : part));
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0);
  return whole;
}

/** @param {number} value @param {number} width In bytes. */
export const bigEndian = (value, width) => fromHex(value.toString(16).padStart(2 * width, "0"));

/** @param {...(Bytes | string)} parts The domain, then the inputs. */
export const frame = (...parts) =>
  join(...parts.map((part) => join(part)).flatMap((part) => [bigEndian(part.length, 8), part]));

/** @param {...(Bytes | string)} parts @returns {Promise<Bytes>} */
export const sha256 = async (...parts) =>
  new Uint8Array(await crypto.subtle.digest("SHA-256", join(...parts)));

const FIELD = 2n ** 255n - 19n;
const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
const ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;

/** Whether an Ed25519 point, in any encoding, is one of the eight of small order. @param {Bytes} point */
export const smallOrder = (point) =>
  [0n, 1n, FIELD - 1n, ORDER_8_Y, FIELD - ORDER_8_Y].includes(
    BigInt.asUintN(255, littleEndian(point)) % FIELD,
  );

/** The curve is −x² + y² = 1 + d·x²·y². */
const CURVE_D = 0x52036cee2b6ffe738cc740797779e89800700a4d4141d8ab75eb4dca135978a3n;

/** Whether any signature could verify under a key: it is on the curve, and not of small order. @param {Bytes} key */
export function usableKey(key) {
  const y = BigInt.asUintN(255, littleEndian(key));
  // x² is (y² − 1)/(d·y² + 1), which has a root exactly when the product of the two has one.
  return !smallOrder(key) && isSquare(((y * y - 1n) * (CURVE_D * y * y + 1n)) % FIELD);
}

/** Euler's criterion, for a value other than zero. @param {bigint} value */
function isSquare(value) {
  let power = 1n;
  for (const bit of (FIELD / 2n).toString(2)) power = (power * power * (bit === "1" ? value : 1n)) % FIELD;
  return power === 1n;
}

/**
 * Strict Ed25519. Browsers differ on small orders and on the range of S, so those are checked here.
 * @param {Bytes} key @param {Bytes} signature @param {Bytes} message
 */
export async function verifies(key, signature, message) {
  if (signature.length !== 64 || smallOrder(key) || smallOrder(signature.subarray(0, 32))) return false;
  if (littleEndian(signature.subarray(32)) >= GROUP_ORDER) return false;
  try {
    const imported = await crypto.subtle.importKey("raw", key, "Ed25519", false, ["verify"]);
    return await crypto.subtle.verify("Ed25519", imported, signature, message);
  } catch (error) {
    // Any other error means that the browser lacks Ed25519, which is no fault of the proof.
    if (error instanceof DOMException && error.name === "DataError") return false;
    throw error;
  }
}

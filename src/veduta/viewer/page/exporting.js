// What leaves the page: a picture to a file, and code to the clipboard.

import { html } from "./dom.js";

/** A browser may read the address some time after the click, once its user has chosen a folder. */
const DOWNLOAD_MS = 60000;

/**
 * @param {string} name
 * @param {Uint8Array} png
 */
export function downloadPicture(name, png) {
  const href = URL.createObjectURL(new Blob([/** @type {BlobPart} */ (png)], { type: "image/png" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

/**
 * @param {string} code
 * @param {import("./notices.js").Notices} notices
 */
export async function copyCamera(code, notices) {
  try {
    await navigator.clipboard.writeText(code);
    notices.show("Camera copied as Python");
  } catch {
    // A page from another machine over plain HTTP has no clipboard, and a frame may be denied it.
    notices.offer(code);
  }
}

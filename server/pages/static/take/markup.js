// HTML from the server, which has made it safe, on its way into the page.

import { Refusal } from "./server.js";
import { localiseTimes } from "./words.js";

// The longer side of an SVG that states no size, in pixels.
const MIN_SVG_SIDE = 96;
const MAX_SVG_SIDE = 480;
// A formula that would have to shrink further than this to fit is scrolled instead.
const MIN_FORMULA_SCALE = 0.7;
// The enclosures that shared.css draws.
const STYLED_NOTATION = /^((rounded)?box|circle|top|bottom|left|right|(\w+diagonal|horizontal)strike)$/;

export const copyOf = (id) => document.getElementById(id).content.cloneNode(true);

/** Nodes that load nothing until they are in the page. */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localiseTimes(template.content);
  for (const link of template.content.querySelectorAll("a:not(.button)")) link.target = "_blank";
  restyleEnclosures(template.content);
  return template.content;
}

/** Chrome draws no enclosure and other browsers draw their own, so ours takes the place of theirs. */
function restyleEnclosures(root) {
  for (const enclosure of root.querySelectorAll("menclose[notation]")) {
    const notation = enclosure.getAttribute("notation");
    if (!notation.split(" ").every((name) => STYLED_NOTATION.test(name))) continue;
    const row = document.createElementNS(enclosure.namespaceURI, "mrow");
    row.setAttribute("data-notation", notation);
    row.append(...enclosure.childNodes);
    enclosure.replaceWith(row);
  }
}

/** The same as `parsed`, once its images have been fetched under the token and decoded. */
export async function illustrated(html, call) {
  const content = parsed(html);
  const images = [...content.querySelectorAll("img[src^='/']:not([src^='//'])")];
  const paths = images.map((image) => image.getAttribute("src"));
  for (const image of images) image.removeAttribute("src");
  const nodes = document.createDocumentFragment();
  nodes.append(content);
  await Promise.all(images.map((image, index) => loadImage(image, paths[index], call)));
  return nodes;
}

async function loadImage(image, path, call) {
  const blob = await call(path, { read: "blob" }).catch((error) => {
    // Refused only if the session has just moved on, which the next call will find out.
    if (!(error instanceof Refusal)) throw error;
  });
  if (blob?.type.startsWith("image/svg")) sizeSvg(image, await blob.text());
  if (blob && (await decoded(image, blob))) return;
  URL.revokeObjectURL(image.src);
  const description = { className: "description", dir: "auto", textContent: image.alt };
  image.replaceWith(Object.assign(document.createElement("span"), description));
}

async function decoded(image, blob) {
  const loaded = await new Promise((resolve) => {
    image.onload = () => resolve(true);
    image.onerror = () => resolve(false);
    image.src = URL.createObjectURL(blob);
  });
  // A browser that is short of memory declines to decode ahead, and still draws the picture.
  if (loaded) await image.decode().catch(() => {});
  return loaded;
}

/** An SVG with only a viewBox takes its container's width, which in an option or a cell is 0. */
function sizeSvg(image, source) {
  const [root = ""] = source.replace(/<!--[^]*?-->/g, "").match(/<(\w+:)?svg\s[^>]*>/) ?? [];
  if (/\s(width|height)\s*=\s*["']\s*[\d.]+[a-z]*\s*["']/.test(root)) return;
  const [, viewBox = ""] = root.match(/\sviewBox\s*=\s*["']([^"']*)/) ?? [];
  const [, , width, height] = viewBox.trim().split(/[\s,]+/).map(Number);
  if (!(width > 0 && height > 0)) return;
  const longer = Math.max(width, height);
  const scale = Math.min(Math.max(longer, MIN_SVG_SIDE), MAX_SVG_SIDE) / longer;
  Object.assign(image, { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
}

export function releaseImages(root) {
  for (const image of root.querySelectorAll("img")) URL.revokeObjectURL(image.src);
}

/** Shrinks a formula that is a little too wide, and lets a keyboard scroll whatever still is. */
export function reachWideParts() {
  const overflows = (part) => part.scrollWidth > part.clientWidth + 1;
  for (const part of document.querySelectorAll(".question :is(table, pre, .formula)")) {
    part.style.fontSize = "";
    if (overflows(part) && part.matches(".formula")) {
      const scale = (0.97 * part.clientWidth) / part.scrollWidth;
      if (scale >= MIN_FORMULA_SCALE) part.style.fontSize = `${scale}em`;
    }
    if (overflows(part)) part.setAttribute("tabindex", "0");
    else part.removeAttribute("tabindex");
  }
}

restyleEnclosures(document); // A practice test's instructions come with its page.

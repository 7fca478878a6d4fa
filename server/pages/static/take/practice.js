// The page where anyone starts a practice test.

import { parsed } from "./markup.js";
import { memory } from "./memory.js";
import { Refusal, request } from "./server.js";
import { localiseTimes, say, whyNoStart } from "./words.js";

const LONGEST_WAIT_S = 86_400;

const screen = () => document.getElementById("screen");
const { test, start, now, changesAt } = screen().dataset;
const unfinished = memory(`practice ${test}`);
let starting = false;

// A start is never repeated unasked, since each makes a session.
document.addEventListener("click", async (event) => {
  if (starting || !event.target.matches("button[data-start]")) return;
  starting = true;
  try {
    const body = JSON.stringify({ instructions_digest: screen().dataset.instructionsDigest });
    const { id, token } = await request(start, { method: "POST", body });
    const link = new URL(`../take/${id}#${token}`, location.href.replace(/\/$/, ""));
    memory(`session ${id}`).write({ position: 1 }); // The instructions have been read.
    unfinished.write(link.href);
    location.assign(link);
  } catch (error) {
    if (error.code === "version_mismatch") await readAgain().catch(() => location.reload());
    say(document.getElementById("news"), whyNoStart(error));
    scrollTo(0, 0);
    starting = false;
  }
});

async function readAgain() {
  const page = parsed(await request(location.href, { read: "text" }));
  screen().replaceWith(page.getElementById("screen"));
}

/** Offers this browser's last session, unless the server says that it is over. */
async function offerUnfinished() {
  const offer = document.getElementById("unfinished");
  offer.hidden = true;
  const link = unfinished.read();
  if (!link) return;
  const [page, token] = link.split("#");
  const over = await request(`${page}/screen`, { headers: { Authorization: `Bearer ${token}` } }).then(
    ({ stage }) => stage === "ended",
    (error) => error instanceof Refusal,
  );
  if (over) return unfinished.forget();
  offer.querySelector("a").href = link;
  offer.hidden = false;
}

// The back button brings a page back as it was left, so this is more than a first load.
addEventListener("pageshow", () => {
  starting = false;
  offerUnfinished();
});

if (changesAt) setTimeout(() => location.reload(), 1000 * Math.min(changesAt - now, LONGEST_WAIT_S));
localiseTimes(document);

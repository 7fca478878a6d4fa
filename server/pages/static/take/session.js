// The examinee's page. The server holds the truth: whenever in doubt, the page asks it again.

import { countDown, setTime } from "./clock.js";
import { copyOf, parsed, reachWideParts, releaseImages } from "./markup.js";
import { memory } from "./memory.js";
import { buildQuestion } from "./question.js";
import { Refusal, caller, request } from "./server.js";
import { say, supported, whyNoStart } from "./words.js";

const DOUBLE_PRESS_MS = 700;
const SLOW_MS = 1_500;
const PROBE_MS = 10_000;
const STALE_MS = 60_000;
// On a session's routes, only a wrong token is ever told to slow down.
const OF_A_BAD_LINK = ["unauthorized", "forbidden", "not_found", "too_many_requests"];
const OFFLINE =
  "The server cannot be reached. Keep this page open: your answer is kept, and the test will " +
  "carry on by itself once the connection is back. If the server is down, you get the time back.";
const CONFLICT = "That question had already been answered in another window. That answer stands.";
const TOO_LATE = "Your last answer arrived after the time was up, so it was not counted.";

const byId = (id) => document.getElementById(id);
const screen = byId("screen");
const urls = screen.dataset;
// A browser sends the fragment to no server, and keeps it through a reload.
const token = encodeURIComponent(location.hash.slice(1));
const call = caller(token, (reached) => say(byId("connection"), reached ? "" : OFFLINE));
/** {position, response, sent}: the answer in hand. It exists once the instructions are behind. */
const draft = memory(`session ${screen.dataset.id}`);

let test, question, showing, shownAt, heardAt, pressedHere, started;
let work = Promise.resolve();

/** Runs steps one after another, so that no late reply can undo a newer one. */
function next(step) {
  if (!supported) return;
  work = work.then(step).catch((error) => {
    if (OF_A_BAD_LINK.includes(error.code)) showBadLink();
    else Promise.reject(error); // Reported, while the next step still runs.
  });
}

const refresh = () => next(catchUp);

const catchUp = async () => present(await call(`${urls.page}/screen`));

/** Shows a screen as the server has just described it. */
async function present(described) {
  test = described;
  setTime(test.now);
  byId("title").textContent = test.title;
  byId("title").lang = test.language ?? "en";
  byId("examinee").textContent = test.examinee;
  const { stage, session } = test;
  if (stage === "running" && (started || draft.read() || session.position > 1)) return ask(session);
  if (stage === "ended") forgetSession();
  countDown(stage === "ended" ? {} : session, test, refresh);
  show(test.html, parsed(test.html));
}

/** Shows the pending question of a session that the server has just given. */
async function ask(session) {
  if (!session.item) return catchUp();
  heardAt = performance.now();
  countDown(session, test, refresh);
  const { position } = session;
  const loading = `loading ${position}`;
  if (position === question?.position || showing === loading) return;
  const building = buildQuestion(session, test, call);
  const built = await Promise.race([building, new Promise((wake) => setTimeout(wake, SLOW_MS))]);
  if (built) return showQuestion(built);
  // Pictures may take any time, and must not keep the page from following the session.
  const notice = copyOf("loading");
  notice.querySelector("h1").append(`${position}…`);
  show(loading, notice);
  building.then((late) => next(() => showing === loading && showQuestion(late)));
}

function showQuestion(built) {
  const { position } = built;
  show(position, built.form, built);
  byId("instructions").lastElementChild.replaceChildren(parsed(test.instructions_html));
  if ((draft.read()?.position ?? 0) < position) draft.write({ position });
  takeUpDraft();
  if (test.item_seconds || test.expires_at) reportDrawn(built);
}

/** Starts a question's clock, and learns the limits that now hold. No answer waits for this. */
async function reportDrawn(asked) {
  await new Promise(requestAnimationFrame); // A hidden tab draws nothing.
  const url = `${urls.page}/drawn/${asked.position}`;
  const described = await call(url, { method: "PUT" }).catch(() => null);
  if (described?.session.position !== asked.position) return refresh();
  if (asked !== question || asked.locked) return;
  test = described;
  setTime(test.now);
  countDown(test.session, test, refresh);
}

function show(identity, nodes, itsQuestion = null) {
  if (identity === showing) return;
  [showing, question] = [identity, itsQuestion];
  [shownAt, pressedHere] = [performance.now(), false];
  releaseImages(screen);
  screen.replaceChildren(nodes);
  byId("instructions").hidden = !question;
  reachWideParts();
  const heading = screen.querySelector("h1");
  document.title = [heading.textContent, test?.title].filter(Boolean).join(" – ");
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showBadLink() {
  countDown({}, {}, refresh);
  show("bad-link", copyOf("bad-link"));
}

function forgetSession() {
  draft.forget();
  const unfinished = memory(`practice ${test.session.test}`);
  if (unfinished.read()?.endsWith(location.hash)) unfinished.forget();
}

/** Puts back what was typed or chosen, and sends it again if it was on its way. */
function takeUpDraft() {
  const { position, response, sent } = draft.read() ?? {};
  if (!question || position !== question.position || question.locked) return;
  question.fill(response);
  if (sent) send(question);
}

function send(asked) {
  const { position } = asked;
  const response = asked.read();
  asked.lock(true);
  draft.write({ position, response, sent: true });
  say(byId("news"), "");
  next(async () => {
    try {
      const body = JSON.stringify({ response });
      await ask(await call(`${urls.session}/answers/${position}`, { method: "PUT", body }));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.code === "answer_conflict") say(byId("news"), CONFLICT);
      if (error.code === "too_late") say(byId("news"), TOO_LATE);
      await catchUp();
      if (asked !== question) return;
      const [{ message, remedy = "" } = error] = error.problems;
      draft.write({ position, response });
      asked.lock(false);
      asked.object(`${message} ${remedy}`);
    }
  });
}

/** Asks for the first question, or for the one after a timeout. */
async function start(position) {
  say(byId("news"), "");
  try {
    const body = JSON.stringify({ instructions_digest: test.instructions_digest, position });
    const described = await call(`${urls.page}/start`, { method: "POST", body });
    started = true;
    await present(described);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await catchUp();
    if (test.stage === "open") say(byId("news"), whyNoStart(error));
  }
}

screen.addEventListener("click", (event) => {
  // A double press that began on the screen before was meant for that one.
  if (event.detail > 1 && !pressedHere) return event.preventDefault();
  pressedHere = true;
  const position = Number(event.target.dataset?.start);
  const pressedOn = showing;
  if (position) next(() => showing === pressedOn && start(position));
});

screen.addEventListener("input", () => {
  draft.write({ position: question.position, response: question.read() });
});

screen.addEventListener("submit", (event) => {
  event.preventDefault();
  if (question.locked) return;
  if (question.read() !== null) send(question);
  else if (performance.now() - shownAt > DOUBLE_PRESS_MS) question.object();
});

draft.watch(() => {
  const { position, sent } = draft.read() ?? {};
  if (!question || position !== question.position) refresh();
  else if (!sent) takeUpDraft();
});
// A sleeping device's timers stand still, and another device may have moved the test on.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("online", refresh);
// An outage or extra time moves the deadlines, and someone who is thinking would not learn of it.
setInterval(() => {
  const waiting = byId("connection").textContent;
  if (!question || !test.session.deadline || waiting) return;
  if (performance.now() - heardAt > STALE_MS) refresh();
  else request(urls.ready, {}).catch(refresh);
}, PROBE_MS);
addEventListener("hashchange", () => location.reload());
addEventListener("resize", reachWideParts);

if (token) refresh();
else showBadLink();

// Time left, in seconds by the server's clock. The date and time of this device play no part.

import { say } from "./words.js";

const TICK_MS = 200;
const WARNINGS = [[10, "10 seconds"], [60, "1 minute"], [300, "5 minutes"]];
const SHORT = 60;

const faces = [
  { box: document.getElementById("test-clock"), of: "the test", full: Infinity },
  { box: document.getElementById("question-clock"), of: "this question", full: Infinity },
];
let lead = 0;
let alarm = null;

const now = () => lead + performance.now() / 1000;
const seconds = (moment) => (moment ? Date.parse(moment) / 1000 : null);

export function setTime(serverNow) {
  lead = serverNow - performance.now() / 1000;
}

/**
 * Counts down to a session's limits, and rings once when the first of them has passed.
 * Until a question's clock has started, it stands at the time that each question has.
 */
export function countDown({ ends_at, deadline }, { item_seconds, expires_at, changes_at }, ring) {
  const ends = [expires_at ?? seconds(ends_at), deadline === ends_at ? null : seconds(deadline)];
  faces[0].box.firstChild.textContent = expires_at ? "Expires in" : "Time left";
  faces[1].full = item_seconds ?? Infinity;
  faces.forEach((face, index) => {
    if (face.end !== ends[index]) Object.assign(face, { end: ends[index], left: null });
  });
  document.body.classList.toggle("timed", ends.some(Boolean));
  alarm = { at: Math.min(...[...ends, changes_at].filter(Boolean)), ring };
  faces.forEach(draw);
}

function draw(face) {
  face.box.hidden = !face.end;
  if (!face.end) return;
  const left = Math.max(0, Math.floor(Math.min(face.end - now(), face.full)));
  if (left === face.left) return;
  const warning = WARNINGS.find(([mark]) => left <= mark && mark < face.left);
  if (warning) say(document.getElementById("time-warning"), `${warning[1]} left for ${face.of}.`);
  else if (face.left === null) say(document.getElementById("time-warning"), "");
  face.left = left;
  face.box.classList.toggle("short", left <= (face === faces[0] ? SHORT : WARNINGS[0][0]));
  face.box.querySelector("strong").textContent = digits(left);
}

function digits(left) {
  const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  const two = (count) => String(count).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(left % 60)}`;
}

setInterval(() => {
  faces.forEach(draw);
  if (alarm && now() >= alarm.at) {
    const { ring } = alarm;
    alarm = null;
    ring();
  }
}, TICK_MS);

// Wording that both pages need.

const WHY_NO_START = {
  test_not_open: "This test is not open yet.",
  test_closed: "This test has closed.",
  no_attempts_left: "You have used every attempt at this test.",
  version_mismatch: "The organiser has just changed this test. Read the instructions again.",
  too_many_requests: "Many tests have just been started from your network. Try again shortly.",
};

/** Whether support.js has let this browser in. */
export const supported = !document.documentElement.classList.contains("unsupported");

export function whyNoStart({ code }) {
  if (!code) return "The server cannot be reached. Check your connection, and try again.";
  return WHY_NO_START[code] ?? "This test cannot be started. Tell whoever sent you the link.";
}

/** Puts each <time> into the reader's time zone. */
export function localiseTimes(root) {
  const day = { weekday: "long", day: "numeric", month: "long", year: "numeric" };
  const hour = { hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  const locale = navigator.languages.find((tag) => tag.startsWith("en")) ?? "en-GB";
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(locale, { ...day, ...hour });
  }
}

/** Changes a live region only if there is news, so that nothing is read out twice. */
export function say(region, text) {
  if (region.textContent !== text) region.textContent = text;
}

// Calls to the server. Every call of a session is safe to repeat, so it is repeated until it lands.

const PATIENCE_MS = 15_000;
const FIRST_PAUSE_MS = 250;
// The clocks run again as soon as the server is back, so an answer must not wait long for its turn.
const LONGEST_PAUSE_MS = 1_000;

/** The server's "no", with its `code`. */
export class Refusal extends Error {
  constructor({ code, message, problems = [] }) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

/** One try. Any error but a Refusal means that the server may not have heard. */
export async function request(url, { read = "json", ...options }) {
  const patience = read === "blob" ? 8 * PATIENCE_MS : PATIENCE_MS;
  // Safari 15 lacks AbortSignal.timeout.
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), patience);
  try {
    const reply = await fetch(url, { ...options, signal: abort.signal });
    if (reply.ok) return await reply[read]();
    if (reply.status >= 500 || reply.status === 408) throw new Error(reply.statusText);
    throw new Refusal(await reply.json());
  } finally {
    clearTimeout(timer);
  }
}

/** Makes the function that calls with a token, and reports whether the server is in reach. */
export function caller(token, report) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return async (url, options = {}) => {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        const result = await request(url, { ...options, headers });
        report(true);
        return result;
      } catch (error) {
        report(error instanceof Refusal);
        if (error instanceof Refusal) throw error;
      }
      // Chance keeps a whole room from returning to a restarted server at once.
      await new Promise((wake) => setTimeout(wake, pause * (0.5 + Math.random())));
    }
  };
}

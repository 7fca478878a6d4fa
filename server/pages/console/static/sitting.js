// Copying links, and a live view that refreshes around whatever has the focus.

const SECONDS_BETWEEN_REFRESHES = 4;
const status = document.querySelector("#status");

function say(text) {
  if (status.textContent !== text) status.textContent = text;
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    source.closest("details")?.setAttribute("open", "");
    source.select();
    try {
      await navigator.clipboard.writeText(source.value);
      say(`Copied: ${source.ariaLabel}.`);
    } catch {
      // Browsers offer no clipboard to a page that came over plain HTTP.
      source.focus();
      say("It is selected. Copy it with your keyboard or menu.");
    }
  });
}

async function refresh() {
  const reply = await fetch(location.href).catch(() => null);
  if (reply?.redirected) return say("You are signed out. Reload the page to go on watching.");
  const text = reply?.ok && (await reply.text().catch(() => null));
  if (paused) return;
  if (!text) return say("The server is not answering, so these figures are old. Trying again…");
  const fresh = new DOMParser().parseFromString(text, "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const focused = part.contains(document.activeElement) && document.activeElement;
    const scrolled = part.querySelector(".sheet")?.scrollLeft;
    const next = fresh.getElementById(part.id);
    if (focused) updateAround(focused, part, next);
    else part.replaceChildren(...next.childNodes);
    if (scrolled) part.querySelector(".sheet")?.scrollTo(scrolled, 0);
  }
  say("Refreshing every few seconds.");
}

// The row with the focus is never taken out of the page, even once its session has ended.
function updateAround(focused, part, next) {
  const [body, own] = [part.querySelector("tbody"), focused.closest("tr")];
  const rows = [...next.querySelectorAll("tbody tr")];
  if (!own) return body.replaceChildren(...rows);
  for (const row of [...body.rows]) if (row !== own) row.remove();
  const place = rows.findIndex((row) => row.id === own.id);
  for (const cell of own.querySelectorAll("td")) {
    cell.textContent = rows[place]?.cells[cell.cellIndex].textContent ?? "–";
  }
  own.before(...rows.slice(0, Math.max(place, 0)));
  own.after(...rows.slice(place + 1));
}

const pause = document.querySelector("#pause");
let paused = false;
pause?.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  if (paused) say("Paused.");
  else refresh();
});
while (pause) {
  await new Promise((wake) => setTimeout(wake, SECONDS_BETWEEN_REFRESHES * 1000));
  if (!paused && !document.hidden) await refresh();
}

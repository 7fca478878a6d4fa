// The form of one question, of any kind.

import { copyOf, illustrated } from "./markup.js";
import { say } from "./words.js";

const KINDS = {
  choice: { input: "radio", hint: "Choose one answer", empty: "Choose an answer first." },
  rating: { input: "radio", hint: "Choose the one that fits best", empty: "Choose one first." },
  multiple: { input: "checkbox", hint: "Choose all that apply", empty: "Choose at least one." },
  number: { hint: "Type a number", empty: "Type a number first." },
  text: { hint: "Type your answer", empty: "Type an answer first." },
};

/**
 * An item's prompt and the controls that answer it, once its pictures are ready to be drawn.
 * The console shows questions with this too, so that an author sees what an examinee will.
 * `fieldId` is the id of the field for a typed answer.
 */
export async function drawItem(item, call, fieldId = "response") {
  const kind = KINDS[item.kind];
  const nodes = document.importNode(copyOf("item"), true);
  const find = (selector) => nodes.querySelector(selector);
  const [prompt, ...options] = await Promise.all(
    [item.prompt_html, ...item.options.map(({ html }) => html)].map((h) => illustrated(h, call)),
  );

  find(".prompt").append(prompt);
  find(".answer").append(copyOf(kind.input ? "options" : "typed"));
  find(".hint").textContent = item.most_choices ? `Choose up to ${item.most_choices}` : kind.hint;
  find(".answer").classList.add(item.kind);
  if (!kind.input) find(".hint").htmlFor = find(".typed").id = fieldId;
  // -7 and 3 1/2 read left to right even where the keyboard's letters do not.
  if (item.kind === "number") find(".typed").dir = "ltr";
  item.options.forEach(({ id }, index) => {
    const label = copyOf("option");
    Object.assign(label.querySelector("input"), { type: kind.input, value: id });
    label.querySelector(".letter").textContent = id;
    label.querySelector(".words").append(options[index]);
    find(".options").append(label);
  });
  // The server wraps the prompt of a question that runs from the right. Its options start there.
  if (find(".prompt > div[dir='rtl']")) find(".options")?.setAttribute("dir", "rtl");
  return nodes;
}

export async function buildQuestion({ item, position }, test, call) {
  const kind = KINDS[item.kind];
  const form = document.adoptNode(copyOf("question").firstElementChild);
  const find = (selector) => form.querySelector(selector);

  drawProgress(find, position, test);
  find(".progress").after(await drawItem(item, call));
  find(".answer :is(fieldset, .typed)").setAttribute("aria-describedby", "problem");
  if (test.language) {
    for (const own of form.querySelectorAll(".prompt, .words, .typed")) own.lang = test.language;
  }

  const inputs = [...form.querySelectorAll("input")];
  const question = {
    form,
    position,
    locked: false,

    /** The response as the API takes it, or null if there is none yet. */
    read() {
      if (!kind.input) return inputs[0].value.trim() ? inputs[0].value : null;
      const chosen = inputs.filter((input) => input.checked).map((input) => input.value);
      return kind.input === "checkbox" && chosen.length ? chosen : (chosen[0] ?? null);
    },

    fill(response) {
      if (!kind.input) inputs[0].value = response ?? "";
      else for (const input of inputs) input.checked = [response].flat().includes(input.value);
    },

    /** Holds the answer still while it is on its way. The button keeps the focus. */
    lock(locked) {
      question.locked = locked;
      if (locked) find("button").focus({ preventScroll: true });
      for (const input of inputs) input.disabled = locked;
      find("button").ariaDisabled = locked;
      find("button").textContent = locked ? "Sending…" : "Send answer";
    },

    /** Hands the answer back, by default for being empty. */
    object(reason = kind.empty) {
      say(find("#problem"), reason);
      if (!kind.input) inputs[0].ariaInvalid = true;
      inputs[0].focus();
    },
  };
  form.addEventListener("input", () => {
    say(find("#problem"), "");
    inputs[0].ariaInvalid = null;
  });
  return question;
}

/** From the count and the design's bounds alone: a forecast would betray the answers. */
function drawProgress(find, position, { fewest, most }) {
  find(".position").textContent = `Question ${position}`;
  const unknown = position < fewest ? `of ${fewest} to ${most}` : `of at most ${most}`;
  find(".length").textContent = fewest === most || position === most ? `of ${most}` : unknown;
  find(".certain").style.inlineSize = `${(100 * Math.max(fewest, position)) / most}%`;
  find(".done").style.inlineSize = `${(100 * (position - 1)) / most}%`;
}

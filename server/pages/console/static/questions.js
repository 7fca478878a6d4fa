// Questions in the console, drawn by the code that draws them for an examinee.

// The two pages' scripts are served from different folders.
import { reachWideParts } from "../../static/take/markup.js";
import { drawItem } from "../../static/take/question.js";

// A picture that cannot be fetched is shown as its description.
const fetchImage = (path) => fetch(path).then((reply) => reply.blob(), () => null);

async function draw(form, index) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.replaceChildren(await drawItem(JSON.parse(form.dataset.item), fetchImage, `response-${index}`));
  form.removeAttribute("aria-busy");
}

addEventListener("resize", reachWideParts);
Promise.all([...document.querySelectorAll("form[data-item]")].map(draw)).then(reachWideParts);

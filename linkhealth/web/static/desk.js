// While a check waits, shows its result when it comes. Every page works without this script.
"use strict";

const SECONDS_BETWEEN_LOOKS = 2;

// A page is not changed under someone who is reading an opened step, typing, or using its controls.
function isInUse(main) {
  return main.querySelector(".steps details[open], details[open] form") || main.contains(document.activeElement);
}

async function refresh() {
  const main = document.querySelector("main");
  if (!main.querySelector("[data-waiting]")) return;
  try {
    if (!document.hidden) await update(main);
  } finally {
    setTimeout(refresh, SECONDS_BETWEEN_LOOKS * 1000);
  }
}

async function update(main) {
  const answer = await fetch(location.href, { redirect: "manual" });
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  const [shown, waiting] = [main, fresh].map((each) => each.querySelector("[data-waiting]"));
  if (waiting?.textContent === shown.textContent) return;
  const ended = document.getElementById("updates");
  if (!waiting) ended.textContent = ended.dataset.text;
  if (!isInUse(main)) main.replaceChildren(...fresh.childNodes);
  else if (waiting) shown.replaceWith(waiting);
  else shown.textContent = ended.dataset.text;
}

setTimeout(refresh, 1000);

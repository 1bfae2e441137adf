// Conveniences only: every page works without them.
"use strict";

const TYPING_PAUSE_MS = 200, REFRESH_MS = 3000;

async function fetchPage(address, signal) {
  const response = await fetch(address, { signal });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// A live region is read out only if it stays in place, so its content is exchanged and not itself.
function takeOver(page, id) {
  const [own, other] = [document, page].map((each) => each.getElementById(id));
  if (own.innerHTML !== other.innerHTML) own.replaceChildren(...other.childNodes);
}

function moveThreshold(form) {
  const slider = form.querySelector("[type=range]"), field = form.elements.value;
  const effect = document.getElementById("effect"), summary = document.getElementById("summary");
  const [scale, unscale] = "log" in slider.dataset ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = [slider.dataset.low, slider.dataset.high].map(scale);
  let timer, request;

  function mark() {
    const share = Math.min(Math.max((scale(Math.max(field.value, slider.dataset.low)) - low) / (high - low), 0), 1);
    slider.setAttribute("aria-valuetext", field.value);
    for (const end of ["x1", "x2"]) form.querySelector("line.trial")?.setAttribute(end, `${100 * share}%`);
    return share;
  }

  async function load() {
    const address = `?${new URLSearchParams(new FormData(form))}`;
    request = new AbortController();
    try {
      const page = await fetchPage(address, request.signal);
      if (page.getElementById("effect")) {
        ["summary", "effect"].forEach((id) => takeOver(page, id));
        history.replaceState(null, "", address);
        offerCopying();
      } else {
        summary.replaceChildren(page.querySelector("main .note"));
        effect.replaceChildren();
      }
    } catch (error) {
      if (error.name === "AbortError") return;
      summary.textContent = "The server did not answer.";
      effect.replaceChildren();
    }
    for (const each of [summary, effect]) each.removeAttribute("aria-busy");
  }

  function changed() {
    request?.abort();
    clearTimeout(timer);
    for (const each of [summary, effect]) each.setAttribute("aria-busy", "true");
    timer = setTimeout(load, TYPING_PAUSE_MS);
  }

  slider.addEventListener("input", () => {
    const value = unscale(low + (high - low) * slider.value / slider.max);
    field.value = "whole" in slider.dataset ? Math.round(value) : Number(value.toPrecision(3));
    mark();
    changed();
  });
  field.addEventListener("input", () => {
    slider.value = mark() * slider.max;
    changed();
  });
  slider.value = mark() * slider.max;
  slider.hidden = false;
}

function offerCopying() {
  const button = document.getElementById("copy");
  if (!button || !navigator.clipboard) return;
  button.hidden = false;
  button.onclick = async () => {
    await navigator.clipboard.writeText(document.getElementById("lines").textContent);
    button.textContent = "Copied";
  };
}

// A search by words that ran out of time goes on by itself until it has filled the page.
async function searchOn() {
  const list = document.getElementById("found");
  let link;
  while ((link = document.querySelector("a[data-page-size]")) && list.children.length < link.dataset.pageSize) {
    const page = await fetchPage(link.href);
    if (!page.getElementById("found")) return;
    list.append(...page.getElementById("found").children);
    ["count", "more"].forEach((id) => takeOver(page, id));
  }
}

async function followProgress() {
  while (document.querySelector("[data-unfinished]")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const page = await fetchPage(location.href).catch(() => null);
    if (page?.getElementById("progress")) ["progress", "record"].forEach((id) => takeOver(page, id));
  }
}

// On a phone, the filters would push the results off the screen.
if (matchMedia("(max-width: 600px)").matches) document.getElementById("filters")?.removeAttribute("open");
document.querySelectorAll("form#move").forEach(moveThreshold);
offerCopying();
searchOn();
followProgress();

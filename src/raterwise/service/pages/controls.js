// Giving an answer. All typing goes into one box, and is read as a whole.
//
// A key that nothing could follow acts at once. One that could start more, as 3 starts 3.5, acts
// when the typing pauses, and a decimal mark soon after that takes the answer up again. Anything
// else waits for Enter.

import { act } from "./actions.js";
import { choices } from "./choices.js";
import { playOrPause } from "./content.js";
import { $, say } from "./dom.js";
import * as gate from "./gate.js";
import { scale } from "./scale.js";
import { tags } from "./tags.js";

const PAUSE = 800; // Milliseconds.
const AFTERTHOUGHT = 3000;
const OUTCOMES = ["left", "tie", "right"]; // Each under its side.
const SCROLLS = { ArrowDown: 0.08, ArrowUp: -0.08, PageDown: 0.5, PageUp: -0.5 };

const entry = $("entry");
let widget;
let timer;
let paused; // What the last pause saved, and when, until there is more input.

export function offer(task) {
  const choose = (label) => act({ label });
  if (task.scale) widget = scale(task.scale, choose);
  else if (task.tags) widget = tags(task.tags, choose, clear);
  else widget = choices(task.pairs ? OUTCOMES : task.classes, choose);
  entry.placeholder = entry.ariaLabel = widget.prompt || "Type an answer";
  entry.tabIndex = widget.prompt ? 0 : -1;
  $("skip-key").hidden = !widget.skipsByKey;
  lock();
}

export function lock() {
  gate.close();
  clearTimeout(timer);
}

// Ready for another item, which may have an earlier answer. The focus stays on what is still there.
export function reset(given, typed = "") {
  entry.value = typed;
  read();
  widget.show(given);
  $("choices").scrollTop = 0;
  const focused = document.activeElement;
  const stays = $("controls").contains(focused) && focused.tabIndex >= 0 && focused.offsetParent;
  if (typed || !stays) (typed ? entry : $("item")).focus({ preventScroll: true });
}

function clear() {
  entry.value = "";
  read();
}

function read(byButton) {
  clearTimeout(timer);
  say("problem");
  const text = entry.value.normalize("NFKC").trim();
  const reading = widget.read(text, byButton);
  const skips = text.toLowerCase() === "s" && widget.skipsByKey && !$("skip").hidden;
  return skips ? { act: () => act({ skip: true }), key: "soon" } : reading;
}

function submit(byButton) {
  const reading = read(byButton);
  if (reading.problem) say("problem", reading.problem);
  else reading.act();
}

function submitAtPause() {
  paused = { typed: entry.value, at: Date.now() };
  submit();
}

// Whether this key goes on with the number that a pause has just saved.
function resumes(key) {
  const soon = widget?.decimals && paused && Date.now() - paused.at < AFTERTHOUGHT;
  return soon && /\d[.,]$/.test(paused.typed + key);
}

entry.oninput = (event) => {
  const { key } = read();
  if (event.isComposing || event.inputType?.startsWith("delete")) return;
  if (key === "now") submit();
  if (key === "soon") timer = setTimeout(submitAtPause, PAUSE);
};
addEventListener("pointerdown", () => (paused = null), { capture: true });
$("save").onclick = () => submit(true);
for (const type of ["click", "pointerdown", "beforeinput"]) {
  $("answers").addEventListener(type, (event) => gate.admits(event), { capture: true });
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (resumes(key)) {
    event.preventDefault();
    act({ mend: true, typed: paused.typed + key });
    paused = null;
    return;
  }
  if (key !== "Shift") paused = null;
  const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (shortcut || $("work").hidden || $("enlarged").open) return;
  const inField = target === entry || target === $("slider");
  if (key in SCROLLS && inField) {
    event.preventDefault();
    scrollBy(0, SCROLLS[key] * innerHeight);
  } else if (key === "Escape") {
    entry.value ? clear() : $("keep").hidden || $("keep").click();
  } else if (key === "Enter" && event.repeat) {
    event.preventDefault();
  } else if (key === "Enter" && (inField || target.matches("#item, [role=checkbox]"))) {
    event.preventDefault();
    if (gate.admits(event) && !event.isComposing) submit();
  } else if (key === " " && (target === $("item") || (target === entry && !entry.value))) {
    if (playOrPause($("item"))) event.preventDefault();
  } else if (key === "s" && widget.skipsByKey && $("item").querySelector(".failed")) {
    if (!$("skip").hidden) $("skip").click(); // Nothing else can be typed.
  } else if (/^\S$/u.test(key) && gate.admits(event)) {
    entry.focus({ preventScroll: true });
  }
});

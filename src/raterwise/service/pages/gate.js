// Keeps input from an item that the rater has not seen.
//
// The gate opens once the item is on screen and the rater's hands have been still for a moment.
// So the rest of a double click, of a word or of a held key is lost, and never rates the next item.
// It opens for "skips" first, and for "answers" when the item's media have been seen too.

import { $ } from "./dom.js";

const STILL = 500; // Milliseconds: the longest double click that systems take by default.

const wanted = new Set();
let opened = new Set();
let timer;

function set(what) {
  opened = new Set(what);
  $("skip").setAttribute("aria-disabled", !opened.has("skips"));
  for (const control of $("answers").querySelectorAll("button, input")) {
    control.setAttribute("aria-disabled", !opened.has("answers"));
  }
}

function restart() {
  clearTimeout(timer);
  timer = setTimeout(set, STILL, wanted);
}

export function close() {
  wanted.clear();
  set(wanted);
}

export function open(what) {
  wanted.add(what);
  restart();
}

// For an answer that is being typed already, on an item that was seen.
export function reopen() {
  set(wanted.add("answers"));
}

// Whether this input may count. If not, it is cancelled, and the wait starts again.
export function admits(event, what = "answers") {
  if (opened.has(what)) return true;
  event.preventDefault();
  event.stopPropagation();
  restart();
  return false;
}

// A rating on a scale: a button for each of a few whole steps, or a slider. It can be typed too.

import { choices } from "./choices.js";
import { $, say } from "./dom.js";
import { parse } from "./number.js";

function steps(low, high, choose) {
  const labels = Array.from({ length: high - low + 1 }, (_, step) => low + step);
  $("choices").classList.add("steps");
  return choices(labels, choose, { filtered: false });
}

function slider(low, high) {
  const step = 10 ** (Math.floor(Math.log10(high - low)) - 2);
  Object.assign($("slider"), { min: low, max: high, step });
  $("slider").oninput = $("slider").onclick = () => ($("entry").value = $("slider").value);
  say("low", `${low}`);
  say("high", `${high}`);
  $("scale").hidden = $("save").hidden = false;
  $("entry").inputMode = low < 0 ? "text" : "decimal";
  return {
    prompt: `${low} to ${high}`,
    skipsByKey: true,
    read(text) {
      $("slider").value = parse(text, low, high).value ?? (low + high) / 2;
      return {};
    },
    show() {},
  };
}

export function scale([low, high], choose) {
  const few = [low, high].every(Number.isInteger) && high - low >= 2 && high - low <= 10;
  const widget = few ? steps(low, high, choose) : slider(low, high);
  return {
    ...widget,
    decimals: true,
    read(text) {
      const { key } = widget.read(text);
      const { value, problem } = parse(text, low, high);
      return problem ? { problem } : { act: () => choose(value), key };
    },
  };
}

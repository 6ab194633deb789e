// The rater's page: ask for an item, show it, save the answer, and again.

import { act, nextAction } from "./actions.js";
import { Refused, get, post } from "./api.js";
import { showContent } from "./content.js";
import * as controls from "./controls.js";
import { $, count, counted, say, spelled } from "./dom.js";
import * as gate from "./gate.js";
import { remember } from "./recent.js";

const LOOK_AGAIN = 5000; // Milliseconds.
const LONGEST_QUESTION = 140;
const QUESTIONS = {
  classes: "Choose a label",
  scale: "Give a rating",
  tags: "Choose all that apply",
  pairs: "Which is better?",
};

let shown = null;
let unsaved = null;

// The first line stays above every item. The rest folds away after the first answer.
function instruct(instructions, otherwise) {
  const [first, ...rest] = instructions.trim().split("\n");
  const fits = first && first.length <= LONGEST_QUESTION;
  say("question", fits ? first : otherwise);
  say("instructions", (fits ? rest.join("\n") : instructions).trim());
  $("guide").hidden = $("instructions").hidden;
}

function present(content, mending, typed) {
  const turn = (shown = { content });
  $("work").hidden = false;
  $("end").hidden = true;
  $("skip").hidden = mending;
  $("keep").hidden = !mending;
  say(
    "mending",
    mending ? `You answered “${spelled(content.label)}”. Give the answer you meant.` : "",
  );
  gate.open("skips");
  showContent($("item"), content).then(() => shown === turn && gate.open("answers"));
  if (typed) gate.reopen();
  controls.reset(content.label, typed);
  scrollTo(0, 0);
}

function end(title, ...sentences) {
  const fresh = $("end").hidden;
  say("ending", title);
  say("why", sentences.filter(Boolean).join(" "));
  $("item").replaceChildren();
  $("work").hidden = true;
  $("end").hidden = false;
  if (fresh) $("ending").focus();
}

function rest({ done, rated, late, code }) {
  const kept = `${counted(late, "answer")} came after the budget was spent: kept aside, not yet counted.`;
  const saved = late ? kept : rated && "Your answers are saved.";
  const more = "While this page is open, new work appears here.";
  say("code", code ?? "");
  if (code) end("Thank you!", saved, "Enter this completion code on the site that sent you:");
  else if (done) end("All done. Thank you!", saved, "You can close this page.", more);
  else end("Nothing to rate right now", saved, "More may come as others answer.", more);
}

async function nextAssignment() {
  const work = await post("ask");
  say("rated", `${count(work.rated)} rated`);
  $("progress").value = work.done ? 1 : work.progress;
  $("header").hidden = false;
  if (!work.assignments.length) rest(work);
  return work.assignments[0];
}

async function save(path, content, label) {
  unsaved = { label };
  say("notice");
  try {
    const receipt = await post(path, { item: content.item, label });
    if (receipt) remember({ ...content, label });
    if (receipt.counted === false) {
      say(
        "notice",
        "That answer came after the budget was spent. It is kept aside, not yet counted.",
      );
    }
  } catch (error) {
    if ([401, 403].includes(error.status)) throw error;
    const twice = "That item was already dealt with in another window, and that stands.";
    say("notice", error.status === 409 ? twice : `That answer was not saved. ${error.message}`);
  }
  unsaved = null;
  $("guide").open = false;
}

async function run() {
  const task = await get("task");
  if (task.rater === null) return location.replace(`status${location.hash}`);
  say("rater", `${task.rater}`);
  instruct(task.instructions, QUESTIONS[Object.keys(QUESTIONS).find((name) => task[name])]);
  controls.offer(task);
  (await get("answers")).reverse().forEach(remember);
  for (let mend, typed, last; ;) {
    const content = mend ?? (await nextAssignment());
    if (content) present(content, Boolean(mend), typed);
    const action = await nextAction();
    shown = null;
    controls.lock();
    $("earlier").parentElement.open = false;
    if (action.skip) await save("skip", content);
    if ("label" in action) await save(mend ? "correct" : "tell", content, action.label);
    if ("label" in action) last = { ...content, label: action.label };
    typed = action.typed;
    mend = typed ? last : action.mend;
  }
}

// Work given to a hidden page, or to someone who has their code, would be held up for a lease.
setInterval(() => {
  const busy = shown || $("earlier").parentElement.open;
  if (!busy && !document.hidden && $("code").hidden) act({});
}, LOOK_AGAIN);
$("skip").onclick = (event) => gate.admits(event, "skips") && act({ skip: true });
$("keep").onclick = () => act({});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

run().catch((error) => {
  if (!(error instanceof Refused)) throw error;
  const lost =
    unsaved?.label !== undefined && `Your last answer, “${spelled(unsaved.label)}”, was not saved.`;
  const kept = !$("recent").hidden && "Your earlier answers are kept.";
  unsaved = null;
  $("recent").hidden = true;
  end("This link cannot be used", lost, kept, error.message);
});

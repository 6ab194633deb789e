// What the rater does next: { label }, { skip }, { mend: answer }, or {} to go on.
// A mend that comes with what is `typed` so far is of the last answer.
// While the page is busy, only a wish to mend is kept for later, since it saves nothing.

let deliver = null;
let wish = null;

export function nextAction() {
  const next = new Promise((resolve) => (deliver = resolve));
  if (wish) act(wish);
  return next;
}

export function act(action) {
  if (deliver) {
    deliver(action);
    deliver = wish = null;
  } else if (action.mend) {
    wish = action;
  }
}

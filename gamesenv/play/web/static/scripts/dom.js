// Helpers that create elements and call the server. Text is only ever inserted as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function requestWith(body) {
  if (body instanceof Blob) return { method: "POST", body };
  return body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

const COMPILING_POLL_MS = 500;
let unanswered = 0;
let watching = false;

/** Show what the server is compiling while a request is pending. A popover is used so that it covers dialogs. */
async function watchCompiling() {
  if (watching) return;
  watching = true;
  const notice = byId("compiling");
  do {
    await new Promise((resume) => setTimeout(resume, COMPILING_POLL_MS));
    const answer = unanswered && (await fetch("api/compiling").then((response) => response.json()).catch(() => null));
    // The server reports no text between two kernels, so the previous text stays on screen.
    if (answer?.text || !unanswered) notice.textContent = (unanswered && answer.text) || "";
    notice.togglePopover?.(notice.textContent !== "");
  } while (unanswered);
  watching = false;
}

export const RETRY_MS = 1000;

/**
 * Call the API, with POST if there is a body and otherwise with GET, and return the parsed JSON. A refusal throws an
 * Error with the server's message and `status`. The error has `isPassing` if the same request may succeed later.
 */
export async function ask(path, body) {
  const lost = () => {
    const message = "The server is not answering. If gamesenv serve has stopped, start it again. Nothing stored is lost.";
    throw Object.assign(new Error(message), { isPassing: true });
  };
  unanswered += 1;
  watchCompiling();
  const response = await fetch(`api/${path}`, requestWith(body)).catch(lost).finally(() => (unanswered -= 1));
  const { ok, status } = response;
  const answer = await response.json().catch(ok ? lost : () => ({ error: `The server failed with status ${status}.` }));
  if (!ok) throw Object.assign(new Error(answer.error), { status, isPassing: status === 429 || status > 500 });
  return answer;
}

/** Call `load` until it succeeds or fails for good, and pass each error to `complain`. */
export function keepTrying(load, complain) {
  load().catch((refusal) => {
    complain(refusal);
    if (refusal.isPassing) setTimeout(() => keepTrying(load, complain), RETRY_MS);
  });
}

/** Ignore the second half of a double click if the first has put another control under the pointer. */
export function ignoreStrayDoubleClicks() {
  let first = null;
  addEventListener("click", (event) => {
    const control = event.target.closest("button, a, label, dialog, .board");
    if (event.detail < 2) first = control;
    else if (control !== first) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);
}

/** Return the names of a game's players as one phrase. */
export const versus = (names) => names.join(names.length === 2 ? " against " : ", ");

/** Return the id in the page's address, or undefined. */
export const idInAddress = () => location.hash.match(/^#([\w-]+)$/)?.[1];

/** Return a time, given in seconds since the epoch, as a date and a time of day. */
export const dated = (seconds) => new Date(1000 * seconds).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Fill a select element with players in their groups, and select the first id of `chosen` that is available. */
export function listPlayers(select, players, chosen) {
  const groups = [...new Set(players.map((player) => player.group))];
  const option = (player) => html("option", { value: player.id }, player.label);
  select.replaceChildren(
    ...groups.map((label) => html("optgroup", { label }, ...players.filter((p) => p.group === label).map(option))),
  );
  select.value = chosen.find((id) => players.some((player) => player.id === id));
  return select;
}

/**
 * Mark a button as enabled or disabled with `aria-disabled`, which unlike `disabled` keeps the keyboard focus. The
 * button can still be pressed, so its action must do nothing while it is disabled.
 */
export const enable = (id, enabled) => byId(id).setAttribute("aria-disabled", !enabled);

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Show a dialog until `submit` succeeds, and display its errors. Presses are ignored while it is pending. */
export function openDialog(dialog, submit) {
  const error = dialog.querySelector(".error");
  const button = dialog.querySelector(".primary");
  error.textContent = "";
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    if (button.classList.contains("waiting")) return;
    error.textContent = "";
    button.classList.add("waiting");
    submit()
      .then(() => dialog.close(), (refusal) => (error.textContent = refusal.message))
      .finally(() => button.classList.remove("waiting"));
  };
  dialog.showModal();
}

// Making elements, and asking the server. Text only ever goes in as text nodes.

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

/** While an answer is slow, shows what the server is compiling. A popover lies above an open dialog. */
async function watchCompiling() {
  if (watching) return;
  watching = true;
  const notice = byId("compiling");
  do {
    await new Promise((resume) => setTimeout(resume, COMPILING_POLL_MS));
    const answer = unanswered && (await fetch("api/compiling").then((response) => response.json()).catch(() => null));
    // Between two kernels the server has nothing to say, and the last text stays.
    if (answer?.text || !unanswered) notice.textContent = (unanswered && answer.text) || "";
    notice.togglePopover?.(notice.textContent !== "");
  } while (unanswered);
  watching = false;
}

/** GET without a body, POST with one. A refusal is thrown as an Error with the server's words and `status`. */
export async function ask(path, body) {
  unanswered += 1;
  watchCompiling();
  const response = await fetch(`api/${path}`, requestWith(body))
    .catch(() => {
      throw new Error("The server does not answer. Start gamesenv serve again; nothing is lost.");
    })
    .finally(() => (unanswered -= 1));
  const answer = await response.json().catch(() => ({ error: `The server failed with status ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

/** Fills a select with players, in their groups. */
export function listPlayers(select, players, chosen) {
  const groups = [...new Set(players.map((player) => player.group))];
  const option = (player) => html("option", { value: player.id }, player.label);
  select.replaceChildren(
    ...groups.map((label) => html("optgroup", { label }, ...players.filter((p) => p.group === label).map(option))),
  );
  select.value = chosen.find((id) => players.some((player) => player.id === id));
  return select;
}

/** Unlike `disabled`, this lets a button keep the keyboard's focus. Its action must do nothing meanwhile. */
export const enable = (id, enabled) => byId(id).setAttribute("aria-disabled", !enabled);

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Shows a dialog until `submit` succeeds; what it throws is shown there. A second press meanwhile does nothing. */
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

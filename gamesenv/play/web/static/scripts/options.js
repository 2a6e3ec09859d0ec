// Form fields for a game's options, each with its help text below it.

import { html } from "./dom.js";

function field({ name, help, value, choices, low, high }, chosen = value) {
  const attributes = { name, "aria-describedby": `help-${name}` };
  const control = choices
    ? html("select", attributes, ...choices.map((choice) => html("option", {}, choice)))
    : html("input", { ...attributes, inputmode: "numeric", placeholder: value === null ? "automatic" : null });
  control.value = chosen ?? "";
  const title = name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
  const range = choices ? "" : ` From ${low} to ${high}.`;
  return html("div", {},
    html("label", { class: "field" }, title, control),
    html("p", { id: `help-${name}`, class: "small" }, `${help}.${range}`));
}

export function showOptions(container, options, chosen = {}) {
  container.replaceChildren(...options.map((option) => field(option, chosen[option.name])));
}

/** Return a field's value, as a number if it is an integer. Other text is left for the server to validate. */
export function typedValue(control) {
  const text = control.value.normalize("NFKC").trim();
  if (text === "" && control.placeholder) return null;
  return /^-?\d{1,15}$/.test(text) ? Number(text) : text;
}

export const chosenOptions = (container) =>
  Object.fromEntries([...container.querySelectorAll("[name]")].map((control) => [control.name, typedValue(control)]));

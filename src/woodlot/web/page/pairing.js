// Letting this browser in.

import { pair } from "./api.js";
import { explained } from "./dialogs.js";
import { fill, h } from "./dom.js";

/** @import { View } from "./types.js" */

/** Returns what went wrong, if the address had a code and that did not work. */
export async function pairFromLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return null;
  history.replaceState(null, "", location.pathname + location.search);
  return pair(code).then(() => null, explained);
}

/**
 * @param {HTMLElement | null} trouble
 * @returns {View}
 */
export function pairingView(trouble) {
  const code = h("input", {
    class: "code",
    placeholder: "XXXX-XXXX-XXXX",
    autocomplete: "one-time-code",
    autocapitalize: "characters",
    spellcheck: "false",
    required: true,
    autofocus: true,
  });
  const said = h("div", "", trouble);
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    pair(code.value).then(
      () => dispatchEvent(new PopStateEvent("popstate")),
      (error) => fill(said, explained(error)),
    );
  };
  const element = h(
    "form",
    { class: "page narrow stack", onsubmit },
    h("h1", "", "Pair this browser"),
    h(
      "p",
      "muted",
      "Type the code that ",
      h("code", "", "woodlot web"),
      " shows in its terminal. Enter there makes a new one.",
    ),
    h("label", "field", "Code", code),
    said,
    h("div", "buttons", h("button", "primary", "Pair")),
  );
  return { title: "Pair", element };
}

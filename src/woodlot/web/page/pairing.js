// Pairs this browser with the server, from a code in the link or one that is typed.

import { pair } from "./api.js";
import { errorElement } from "./dialogs.js";
import { h, setChildren } from "./dom.js";

/** @import { View } from "./types.js" */

/**
 * Pair with the code in the URL's fragment, if it has one. Return an element with the error if that fails, or null.
 */
export async function pairFromLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return null;
  history.replaceState(null, "", location.pathname + location.search);
  return pair(code).then(() => null, errorElement);
}

/**
 * Return the view that asks for a pairing code.
 * @param {HTMLElement | null} initialError
 * @returns {View}
 */
export function pairingView(initialError) {
  const code = h("input", {
    class: "code",
    placeholder: "XXXX-XXXX-XXXX",
    autocomplete: "one-time-code",
    autocapitalize: "characters",
    spellcheck: "false",
    required: true,
    autofocus: true,
  });
  const errorBox = h("div", "", initialError);
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    pair(code.value).then(
      () => dispatchEvent(new PopStateEvent("popstate")),
      (error) => setChildren(errorBox, errorElement(error)),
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
    errorBox,
    h("div", "buttons", h("button", "primary", "Pair")),
  );
  return { title: "Pair", element };
}

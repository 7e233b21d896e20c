// What has happened since the person last looked, at the top of the inbox.

import { get, post } from "./api.js";
import { awaitOrShowError } from "./dialogs.js";
import { button, h, setChildren } from "./dom.js";

/** @typedef {{features: {lines: string[]}[], advice: string[], unattended: boolean, seen: object}} Unseen */

/** Return an element that fills with the news, if anything has happened without the person. */
export function newsBox() {
  const box = h("div", { hidden: true });
  get("unseen").then(
    (unseen) => showNews(box, unseen),
    () => {}, // the inbox says why the fleet cannot be read
  );
  return box;
}

/**
 * Put the news in the box, with a button that marks it as seen.
 * @param {HTMLElement} box
 * @param {Unseen} unseen
 */
function showNews(box, { features, advice, unattended, seen }) {
  if (!unattended) return;
  const markSeen = async () => {
    if (await awaitOrShowError(post("seen", { seen }))) box.remove();
  };
  const paragraphs = features.map(({ lines: [headline, details] }) =>
    h("p", "", headline, details && [h("br"), h("span", "muted", details)]),
  );
  const card = h(
    "div",
    "card stack news",
    paragraphs,
    advice.map((line) => h("p", "banner", line)),
    h("div", "buttons", button("Mark as read", markSeen)),
  );
  setChildren(box, h("section", "", h("h2", "", "Since you last looked"), card));
  box.hidden = false;
}

// A review's comments, and those that are being written. They are the same ones that the terminal has.

import { post } from "./api.js";
import { attempt, confirm, textForm } from "./dialogs.js";
import { button, fill, h, revealed } from "./dom.js";
import { draft, keep, keysFrom } from "./drafts.js";

/** @import { Child } from "./dom.js" */
/** @import { Comment, Place } from "./types.js" */
/** @typedef {Place & {tree: string}} Spot `tree` has the lines that are meant, whatever has been submitted since */

export class Comments {
  /**
   * @param {string} name
   * @param {() => unknown} changed called when one has been saved, opened or closed
   * @param {(spot: Spot) => Child} extraButton
   */
  constructor(name, changed, extraButton) {
    this.name = name;
    this.changed = changed;
    this.extraButton = extraButton;
    this.prefix = `comment ${name} `;
    /** @type {Map<string, HTMLElement>} */
    this.shown = new Map();
    /** @type {Map<string, {place: Place, element: HTMLElement}>} */
    this.writing = new Map();
    for (const key of keysFrom(this.prefix)) this.open(JSON.parse(key.slice(this.prefix.length)));
  }

  /**
   * Returns the form, which is drawn at the next `changed`.
   * @param {Spot} spot
   */
  open(spot) {
    const key = this.prefix + JSON.stringify(spot);
    const close = () => {
      keep(key, "");
      this.writing.delete(key);
      this.changed();
    };
    const known = this.writing.get(key);
    if (known) return known.element;
    const save = (/** @type {string} */ text) => post("comment", { name: this.name, ...spot, text });
    const form = textForm({
      key,
      label: `Comment on ${placeName(spot)}`,
      action: "Add comment",
      save,
      done: close,
      cancel: close,
      more: this.extraButton(spot),
    });
    form.querySelector("textarea")?.removeAttribute("autofocus");
    const element = h("div", "note", h("p", "label", placeName(spot)), form);
    this.writing.set(key, { place: spot, element });
    return element;
  }

  /**
   * An element stays the same for as long as its comment does, so that what is typed in it is not lost.
   * @param {Comment[]} comments
   */
  notes(comments) {
    const before = this.shown;
    this.shown = new Map();
    const saved = comments.map((comment) => {
      const key = JSON.stringify(comment);
      const element = before.get(key) ?? this.card(comment);
      this.shown.set(key, element);
      return { place: /** @type {Place} */ (comment), element };
    });
    return [...saved, ...this.writing.values()];
  }

  /** @param {Comment} comment */
  card(comment) {
    const { name } = this;
    const { id } = comment;
    const element = h("article", {
      class: `note ${comment.sent ? "sent" : ""} ${comment.changed ? "moved" : ""}`,
      "aria-label": `Comment ${id}`,
    });
    const key = `edit ${name} ${id}`;
    const change = async (/** @type {object} */ how) =>
      (await attempt(post("comment", { name, ...how }))) && this.changed();
    const edit = () => {
      const save = (/** @type {string} */ text) => post("comment", { name, edit: id, text });
      const done = () => {
        keep(key, "");
        read();
        this.changed();
      };
      fill(
        element,
        textForm({
          key,
          label: `Comment ${id}`,
          action: "Save",
          text: comment.text,
          save,
          done,
          cancel: done,
        }),
      );
      element.querySelector("textarea")?.focus();
    };
    const remove = async () => (await confirm(`Delete comment #${id}?`, "Delete")) && change({ delete: id });
    const choice = comment.chosen
      ? button("Hold back", () => change({ hold: id }), "quiet")
      : button("Choose", () => change({ choose: id }), "quiet");
    const read = () =>
      fill(
        element,
        h(
          "div",
          "title",
          h("strong", "", comment.author === "person" ? "You" : comment.author),
          h("span", "muted", `#${id} · ${placeName(comment)}`),
          standing(comment),
        ),
        comment.quoted.length > 0 && h("pre", "quoted wrapped", revealed(comment.quoted.slice(0, 3).join("\n"))),
        h("p", "prose", comment.text),
        comment.reply && h("p", "prose reply", comment.reply),
        h("div", "buttons", button("Edit", edit, "quiet"), !comment.sent && choice, button("Delete", remove, "quiet")),
      );
    (draft(key) ? edit : read)();
    return element;
  }
}

/** @param {Place} place */
function placeName({ path, line, endLine, side }) {
  const lines = line ? `:${line}${endLine && endLine !== line ? `-${endLine}` : ""}` : "";
  return path ? `${revealed(path)}${lines}${line && side === "old" ? " (removed)" : ""}` : "the whole change";
}

/** @param {Comment} comment */
function standing({ sent, chosen, changed, line, path }) {
  if (!sent) return h("span", `pill ${chosen ? "warning" : ""}`, chosen ? "to send" : "not chosen");
  const what = line ? "lines" : path && "file";
  return h(
    "span",
    `pill ${changed ? "good" : ""}`,
    what ? `sent, ${what} ${changed ? "changed" : "unchanged"}` : "sent",
  );
}

// A review's comments, and the forms for those that are being written. The terminal shows the same comments.

import { post } from "./api.js";
import { awaitOrShowError, confirm, textForm } from "./dialogs.js";
import { button, escapeInvisible, h, setChildren } from "./dom.js";
import { draftKeys, loadDraft, saveDraft } from "./drafts.js";

/** @import { Child } from "./dom.js" */
/** @import { Comment, Place } from "./types.js" */
/** @typedef {Place & {tree: string}} CommentTarget a place, and the tree that its line numbers refer to */

/** Keeps the element of each saved comment and of each open comment form. */
export class Comments {
  /**
   * Set up the comments of the named feature, and reopen a form for each unsent draft.
   * @param {string} name
   * @param {() => unknown} onChange called when a comment has been saved, opened or closed
   * @param {(target: CommentTarget) => Child} extraButton
   */
  constructor(name, onChange, extraButton) {
    this.name = name;
    this.onChange = onChange;
    this.extraButton = extraButton;
    this.draftPrefix = `comment ${name} `;
    /** @type {Map<string, HTMLElement>} */
    this.cards = new Map(); // by their comment's JSON
    /** @type {Map<string, {place: Place, element: HTMLElement}>} */
    this.forms = new Map(); // by their draft's key

    for (const key of draftKeys(this.draftPrefix)) {
      const target = JSON.parse(key.slice(this.draftPrefix.length));
      this.openForm(target);
    }
  }

  /**
   * Return the form for a new comment on the target, creating it if need be. The caller puts it on the page.
   * @param {CommentTarget} target
   */
  openForm(target) {
    const key = this.draftPrefix + JSON.stringify(target);
    const existing = this.forms.get(key);
    if (existing) return existing.element;

    const close = () => {
      saveDraft(key, "");
      this.forms.delete(key);
      this.onChange();
    };
    const form = textForm({
      key,
      label: `Comment on ${describePlace(target)}`,
      action: "Add comment",
      save: (text) => post("comment", { name: this.name, ...target, text }),
      done: close,
      cancel: close,
      more: this.extraButton(target),
    });
    form.querySelector("textarea")?.removeAttribute("autofocus");

    const element = h("div", "note", h("p", "label", describePlace(target)), form);
    this.forms.set(key, { place: target, element });
    return element;
  }

  /**
   * Return the place and the element of each of these comments, and of each open form.
   * @param {Comment[]} comments
   */
  notes(comments) {
    const previousCards = this.cards;
    this.cards = new Map();
    const saved = comments.map((comment) => {
      // An unchanged comment keeps its element, so that what is being typed in it is not lost.
      const key = JSON.stringify(comment);
      const element = previousCards.get(key) ?? this.createCard(comment);
      this.cards.set(key, element);
      return { place: /** @type {Place} */ (comment), element };
    });
    return [...saved, ...this.forms.values()];
  }

  /**
   * Return the element for a saved comment. If an edit of it was left unsaved, it opens for editing.
   * @param {Comment} comment
   */
  createCard(comment) {
    const card = h("article", {
      class: `note ${comment.sent ? "sent" : ""} ${comment.changed ? "moved" : ""}`,
      "aria-label": `Comment ${comment.id}`,
    });
    if (loadDraft(this.editDraftKey(comment))) this.showEditor(card, comment);
    else this.showComment(card, comment);
    return card;
  }

  /**
   * Return the key under which an unsaved edit of the comment is kept.
   * @param {Comment} comment
   */
  editDraftKey(comment) {
    return `edit ${this.name} ${comment.id}`;
  }

  /**
   * Fill a card with its comment, and the buttons that change it.
   * @param {HTMLElement} card
   * @param {Comment} comment
   */
  showComment(card, comment) {
    const { id } = comment;
    const author = comment.author === "person" ? "You" : comment.author;
    const title = h(
      "div",
      "title",
      h("strong", "", author),
      h("span", "muted", `#${id} · ${describePlace(comment)}`),
      statusPill(comment),
    );
    const quote = escapeInvisible(comment.quoted.slice(0, 3).join("\n"));

    const deleteIfConfirmed = async () => {
      if (await confirm(`Delete comment #${id}?`, "Delete")) await this.sendChange({ delete: id });
    };
    const editButton = button("Edit", () => this.showEditor(card, comment), "quiet");
    const deleteButton = button("Delete", deleteIfConfirmed, "quiet");
    const choiceButton = comment.chosen
      ? button("Hold back", () => this.sendChange({ hold: id }), "quiet")
      : button("Choose", () => this.sendChange({ choose: id }), "quiet");

    setChildren(
      card,
      title,
      comment.quoted.length > 0 && h("pre", "quoted wrapped", quote),
      h("p", "prose", comment.text),
      comment.reply && h("p", "prose reply", comment.reply),
      h("div", "buttons", editButton, !comment.sent && choiceButton, deleteButton),
    );
  }

  /**
   * Fill a card with a form that edits its comment.
   * @param {HTMLElement} card
   * @param {Comment} comment
   */
  showEditor(card, comment) {
    const key = this.editDraftKey(comment);
    const close = () => {
      saveDraft(key, "");
      this.showComment(card, comment);
      this.onChange();
    };
    const form = textForm({
      key,
      label: `Comment ${comment.id}`,
      action: "Save",
      text: comment.text,
      save: (text) => post("comment", { name: this.name, edit: comment.id, text }),
      done: close,
      cancel: close,
    });
    setChildren(card, form);
    card.querySelector("textarea")?.focus();
  }

  /**
   * Have the server delete, choose or hold back a comment.
   * @param {object} change
   */
  async sendChange(change) {
    const result = await awaitOrShowError(post("comment", { name: this.name, ...change }));
    if (result) await this.onChange();
  }
}

/**
 * Return a place as text, such as "app.py:4-6 (removed)".
 * @param {Place} place
 */
function describePlace({ path, line, endLine, side }) {
  if (!path) return "the whole change";
  let text = escapeInvisible(path);
  if (!line) return text;

  text += `:${line}`;
  if (endLine && endLine !== line) text += `-${endLine}`;
  if (side === "old") text += " (removed)";
  return text;
}

/**
 * Return a pill that says whether a comment was sent, and whether its code has changed since.
 * @param {Comment} comment
 */
function statusPill({ sent, chosen, changed, line, path }) {
  if (!sent && chosen) return h("span", "pill warning", "to send");
  if (!sent) return h("span", "pill", "not chosen");

  let text = "sent";
  if (line || path) {
    const subject = line ? "lines" : "file";
    text += `, ${subject} ${changed ? "changed" : "unchanged"}`;
  }
  return h("span", changed ? "pill good" : "pill", text);
}

// The review view, in which a person approves a request or sends it back. It approves the request that it shows,
// whatever the worktree does meanwhile.

import { runAction, showResult, showWarnings } from "./actions.js";
import { ApiError, get, post } from "./api.js";
import { askText, awaitOrShowError, confirm, errorElement, menu, showDialog, toast } from "./dialogs.js";
import { button, counted, h, navigate, setChildren, viewUrl } from "./dom.js";
import { saveDraft } from "./drafts.js";
import { questionSlot } from "./question.js";
import { Reading } from "./reading.js";

/** @import { Changed, Keys, Snapshot, Request, View } from "./types.js" */

const PREVIEW_LINES = 12;

/**
 * Return the text with its first letter in upper case.
 * @param {string} text
 */
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/**
 * Return the view of the named feature's request.
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function reviewView(query) {
  const name = query.get("name") ?? "";
  const request = await fetchRequest(name);
  const review = new Review(name, request, query);
  await review.reading.load(request);
  review.registerOpening();
  return review.view();
}

/**
 * Return the feature's request as it was submitted. If it has never been checked, have the server do that first.
 * @param {string} name
 * @returns {Promise<Request>}
 */
async function fetchRequest(name) {
  try {
    return await get("review", { name });
  } catch (error) {
    const mayBeUnchecked = error instanceof ApiError && error.status !== 0 && error.kind !== "not_found";
    if (!mayBeUnchecked) throw error;
    return post("review", { name });
  }
}

/** The state and the actions of an open review. `reading` shows the request itself. */
class Review {
  /**
   * @param {string} name
   * @param {Request} request
   * @param {URLSearchParams} query
   */
  constructor(name, request, query) {
    this.name = name;
    this.reading = new Reading(name, request, query, {
      drop: this.drop.bind(this),
      editMessage: () => this.editMessage(),
      onDrawn: () => this.draw(),
    });
    /** @type {Snapshot | undefined} */
    this.snapshot = undefined;
    /** @type {number[]} */
    this.checkpoints = []; // one from before each drop, for undo
    this.busy = false; // an approval, drop or other answer is running
    this.hasLeft = false;
    this.lastRefreshWorked = true;
    this.errorBox = h("div");
    this.question = questionSlot(name);
    this.notice = h("div", { role: "status" });
    this.progress = h("p", { class: "progress", role: "status" });
    this.buttons = h("div", "buttons end");
  }

  /**
   * Assemble the review's elements into a view.
   * @returns {View}
   */
  view() {
    const { head, about, attached, general, index, tools, diff } = this.reading;
    const element = h(
      "div",
      "page wide review",
      h("div", "stack", head, this.errorBox, this.question.element, about, attached, general),
      h("div", "columns", index, h("div", "stack", tools, diff.element)),
      h("footer", "", this.notice, this.progress, this.buttons),
    );
    const leave = () => {
      this.hasLeft = true;
      diff.close();
    };
    return {
      title: `Review ${this.name}`,
      element,
      keys: this.keys(),
      onSnapshot: (snapshot) => this.onSnapshot(snapshot),
      leave,
    };
  }

  /** The feature's row in the last snapshot. */
  get row() {
    return this.snapshot?.rows.find((row) => row.address === this.reading.request.address);
  }

  /** Whether the feature no longer has the request that is shown. */
  get isReplaced() {
    const focus = this.snapshot?.focus;
    if (!focus) return false;
    return focus.request !== this.reading.request.request;
  }

  /** Whether the request must be fetched again even though its discussion has not changed. */
  get needsRefresh() {
    return this.reading.request.checksRunning || !this.lastRefreshWorked;
  }

  /** How many comments would go to the agent. */
  get unsentCount() {
    return this.reading.discussion.comments.filter((comment) => comment.chosen && !comment.sent).length;
  }

  /** A sentence that says that the request conflicts with its target, or "" if it does not. */
  get conflict() {
    const { conflicts, baseBranch } = this.reading.request;
    return conflicts.withTarget.length > 0 ? `It conflicts with ${baseBranch}.` : "";
  }

  /** The label of the button that lands the request. */
  get landLabel() {
    const { land, approved, report } = this.reading.request;
    if (report) return "Approve";
    const how = land === "pr" ? "open PR" : "merge";
    return approved ? capitalised(how) : `Approve and ${how}`;
  }

  /**
   * Tell the server that the person has opened the review. It checks an outdated request again, and any failure is
   * shown.
   */
  async registerOpening() {
    await post("review", { name: this.name }).then(showWarnings, (error) => {
      if (error.kind === "checks_failed") setChildren(this.errorBox, errorElement(error));
    });
  }

  /**
   * Show a snapshot's progress and question, and fetch the request again if it may have changed.
   * @param {Snapshot} snapshot
   */
  async onSnapshot(snapshot) {
    const hasNewStamp = snapshot.focus?.stamp !== this.snapshot?.focus?.stamp;
    const mayHaveChanged = hasNewStamp || this.needsRefresh;
    this.snapshot = snapshot;
    this.progress.textContent = snapshot.progress[this.name] ?? "";
    this.question.show(this.row?.question);
    this.draw();
    if (mayHaveChanged && !this.isReplaced) await this.refreshRequest();
  }

  /**
   * Fetch the checks, the approval and the comments of the request that is shown. Another request is never swapped
   * in.
   */
  async refreshRequest() {
    const latest = await get("review", { name: this.name }).catch(() => null);
    this.lastRefreshWorked = Boolean(latest);
    if (latest?.request !== this.reading.request.request) return;
    this.reading.request = latest;
    this.reading.discussion = latest;
    this.reading.draw();
  }

  /** Replace the request that is shown with the feature's current one. */
  async showLatest() {
    const latest = await awaitOrShowError(get("review", { name: this.name }));
    if (!latest) return;
    const hasNewChanges = latest.sinceLastReview.length > 0 && latest.lastReviewAnswered;
    if (!hasNewChanges) this.reading.onlyNew = false;
    await awaitOrShowError(this.reading.load(latest));
    if (this.snapshot?.focus) this.snapshot.focus.request = latest.request;
    setChildren(this.errorBox);
    this.draw();
  }

  /** Return a banner that says why the request on the screen cannot land, and what to do. Return null if it can. */
  obstacleBanner() {
    /** @type {(text: string, control: HTMLElement) => HTMLElement} */
    const banner = (text, control) => h("div", "banner warning", h("span", "", text), control);

    if (this.isReplaced && this.snapshot?.focus?.request) {
      const showButton = button("Show it", () => this.showLatest(), "primary");
      return banner("There is a newer request than this one.", showButton);
    }
    if (this.isReplaced) {
      const link = h("a", { href: viewUrl("feature", { name: this.name }), class: "button" }, "See the feature");
      return banner("This request is no longer in review.", link);
    }
    if (this.conflict) {
      const updateButton = button("Update it", () => this.update());
      return banner(this.conflict, updateButton);
    }
    return null;
  }

  /** Redraw the footer's banner and buttons, where they have changed. */
  draw() {
    const banner = this.busy ? null : this.obstacleBanner();
    const bannerText = banner?.textContent ?? "";
    if (bannerText !== this.notice.textContent) setChildren(this.notice, banner);

    const { request } = this.reading;
    const cannotAnswer = this.isReplaced || this.busy;
    const cannotApprove = cannotAnswer || Boolean(request.objection);
    const state = JSON.stringify([cannotAnswer, cannotApprove, this.unsentCount, request.approved]);
    if (state === this.buttons.dataset.state) return;

    const sendBackLabel = this.unsentCount ? `Send back (${this.unsentCount})` : "Send back";
    setChildren(
      this.buttons,
      button("More", () => this.showMoreMenu(), { disabled: cannotAnswer }),
      button(sendBackLabel, () => this.sendBack(), { disabled: cannotAnswer, "data-key": "back" }),
      !request.approved && !request.report && button("Approve", () => this.approve(false), { disabled: cannotApprove }),
      button(this.landLabel, () => this.approve(true), { class: "primary", disabled: cannotApprove }),
    );
    this.buttons.dataset.state = state;
  }

  /**
   * Run an answer with the footer's buttons disabled, and return its result.
   * @template T
   * @param {() => Promise<T>} answer
   */
  async whileBusy(answer) {
    this.busy = true;
    this.draw();
    try {
      return await answer();
    } finally {
      this.busy = false;
      this.draw();
    }
  }

  /**
   * Approve the request that is shown, if the person confirms, and go to the next review.
   * @param {boolean} land whether to land it too
   */
  async approve(land) {
    const { request, message } = this.reading;
    if (this.busy) return;
    if (!(await this.confirmApproval(land))) return;

    const newMessage = message === request.message ? "" : message;
    const body = { name: this.name, request: request.request, message: newMessage, land };
    const { messageKey } = this.reading;
    await this.whileBusy(async () => {
      const result = await runAction("approve", body);
      if (!result) return;
      saveDraft(messageKey, "");
      this.goToNextReview();
    });
  }

  /**
   * Ask the person to confirm an approval, showing the commit message and anything that they may have missed.
   * @param {boolean} land
   */
  confirmApproval(land) {
    const { request, message } = this.reading;
    let action = "Approve";
    if (land && !request.report) {
      const landing = request.land === "pr" ? "open a pull request for" : "merge";
      action = request.approved ? capitalised(landing) : `Approve and ${landing}`;
    }

    const cautions = [];
    if (this.conflict) cautions.push(`${this.conflict} Update it first.`);
    if (this.unsentCount > 0) cautions.push(`${counted(this.unsentCount, "comment")} will not be sent.`);
    if (this.reading.comments.forms.size > 0) cautions.push("A comment is still being written.");
    if (this.reading.whitespaceHidden) cautions.push("Changes to whitespace are not being shown.");
    const banners = cautions.map((caution) => h("p", "banner warning", caution));

    const yesLabel = land ? this.landLabel : "Approve";
    return confirm(`${action} ${request.address}?`, yesLabel, h("p", "prose muted", message), ...banners);
  }

  /**
   * Ask for feedback, send the feature back to its agent with that and the unsent comments, and go to the next
   * review.
   */
  async sendBack() {
    const { name, unsentCount } = this;
    if (this.reading.comments.forms.size > 0) {
      const confirmed = await confirm("A comment is still being written", "Send back without it");
      if (!confirmed) return;
    }

    /** @param {string} message */
    const save = (message) =>
      this.whileBusy(async () => {
        const result = await post("revise", { name, message, tree: this.reading.request.tree });
        showResult(result);
      });
    const hasComments = unsentCount > 0;
    const title = hasComments ? `Send ${counted(unsentCount, "comment")} to the agent` : `Send ${name} back`;
    const label = hasComments ? "Anything more?" : "What should change?";
    const wasSent = await askText(title, {
      key: `feedback ${name}`,
      label,
      action: "Send",
      optional: hasComments,
      save,
    });
    if (wasSent) this.goToNextReview();
  }

  /** Go to the review that has waited longest in the same repository, or else to the inbox. */
  goToNextReview() {
    const { repo } = this.reading.request;
    const next = this.snapshot?.rows.find(
      (row) => row.state === "needs review" && row.repo === repo && row !== this.row,
    );
    if (!this.hasLeft) navigate(next ? viewUrl("review", { name: next.address }) : "/");
  }

  /**
   * Preview the hunk at a line, or with no line the whole file, and drop it from the request if the person confirms.
   * @param {string} path
   * @param {number | null} line
   */
  async drop(path, line) {
    const { name } = this;
    const { request } = this.reading;
    /** @type {string[] | undefined} */
    const lines = await awaitOrShowError(
      get("part", { name, base: request.baseCommit, tree: request.tree, path, line }),
    );
    if (!lines) return;

    const previewLines = lines.slice(0, PREVIEW_LINES);
    if (lines.length > PREVIEW_LINES) previewLines.push(`… and ${lines.length - PREVIEW_LINES} more`);
    const preview = lines.length > 0 && h("pre", "wrapped", previewLines.join("\n"));
    const extent = line ? "this hunk of" : "every change to";
    if (!(await confirm(`Drop ${extent} ${path}?`, "Drop", preview))) return;

    const result = await this.amend("drop", { name, path, line, request: request.request });
    if (!result) return;
    if (result.checkpoint) this.checkpoints.push(result.checkpoint);
    const undoButton = button("Undo", () => this.undo());
    toast(result.summary, "", undoButton);
  }

  /** Undo the last drop that was made in this view. */
  async undo() {
    const checkpoint = this.checkpoints.at(-1);
    if (!checkpoint) {
      toast("You have dropped nothing here");
      return;
    }
    const result = await this.amend("undo", { name: this.name, checkpoint, request: this.reading.request.request });
    if (!result) return;
    this.checkpoints.pop();
    showResult(result);
  }

  /**
   * Call a route that changes the request, and show the new request. Return the result, or undefined after an error.
   * @param {string} route
   * @param {object} body
   * @param {string} [title] of the dialog for an error
   * @returns {Promise<Changed | undefined>}
   */
  amend(route, body, title) {
    return this.whileBusy(async () => {
      const result = await awaitOrShowError(post(route, body), title);
      if (result?.verbs.includes("review")) await this.showLatest();
      return result;
    });
  }

  /** Bring the target's new commits into the feature. */
  async update() {
    // Conflicts are reported as an error although the update has been made, so the dialog gets a neutral title.
    const result = await this.amend("update", { name: this.name }, `Updating ${this.name}`);
    if (result) showResult(result);
  }

  /** Let the person reword the commit message. It takes effect with the approval. */
  editMessage() {
    if (this.reading.request.approved) return toast("It has been approved with this message");
    const save = async (/** @type {string} */ text) => {
      this.reading.message = text.trim();
      this.reading.draw();
    };
    return askText("Commit message", {
      key: `commit ${this.name}`,
      label: "Commit message",
      action: "Save",
      text: this.reading.message,
      save,
    });
  }

  /** Ask the agent a question, and show its answer when that arrives. A question that fails is kept as a draft. */
  async ask() {
    const { name } = this;
    const save = async (/** @type {string} */ question) => {
      toast("Asked. Its answer will open here.");
      awaitOrShowError(post("ask", { name, question })).then((exchange) => {
        if (exchange) showDialog(`You asked: ${question}`, h("p", "prose", exchange.answer));
        else saveDraft(`ask ${name}`, question);
      });
    };
    await askText(`Ask the agent of ${name}`, { key: `ask ${name}`, label: "Your question", action: "Ask", save });
  }

  /** Offer a menu of the repository's agents, and have the chosen one review the change. */
  async getSecondOpinion() {
    /** @type {{repo: string, agents: string[]}[]} */
    const repositories = (await awaitOrShowError(get("repositories"))) ?? [];
    const agents = repositories.find(({ repo }) => repo === this.row?.repo)?.agents ?? [];
    /** @param {string} agent */
    const consult = (agent) => awaitOrShowError(post("review", { name: this.name, with: agent }));
    await menu(
      "Get a second opinion from",
      agents.map((agent) => [agent, () => consult(agent)]),
    );
  }

  /** Have each hunk undone in turn. The results arrive among the evidence. */
  async measureDeeply() {
    await awaitOrShowError(post("evidence", { name: this.name }));
    await this.reading.refreshDiscussion();
  }

  /** Start the feature's dev server, or stop it if it is running. */
  toggleDevServer() {
    return runAction("dev", { name: this.name, stop: Boolean(this.reading.discussion.devUrl) });
  }

  /** Show the menu of the less common actions. */
  showMoreMenu() {
    const { name } = this;
    /** @type {[string, () => unknown][]} */
    const entries = [
      [
        "Comment on the whole change",
        () => this.reading.startComment({ path: "", line: null, endLine: null, side: "new" }),
      ],
      ["Ask the agent", () => this.ask()],
      ["Get a second opinion", () => this.getSecondOpinion()],
      ["See whether a test needs each hunk", () => this.measureDeeply()],
      [this.reading.discussion.devUrl ? "Stop the dev server" : "Start the dev server", () => this.toggleDevServer()],
      [`Update from ${this.reading.request.baseBranch}`, () => this.update()],
    ];
    if (this.row?.verbs.includes("compare"))
      entries.push(["Compare the attempts", () => navigate(viewUrl("compare", { name }))]);
    if (this.checkpoints.length) entries.push(["Undo the last drop", () => this.undo()]);
    return menu("More", entries);
  }

  /**
   * Drop the hunk or the file that the cursor is in.
   * @param {"hunk" | "file"} extent
   */
  async dropAtCursor(extent) {
    const { diff } = this.reading;
    if (!diff.file) {
      toast("Move to a file first: } goes to the next");
      return;
    }
    const [firstLine] = diff.selectedLines();
    if (extent === "file" || !firstLine) {
      await this.drop(diff.file.file.path, null);
      return;
    }
    const [, , , newNumber] = firstLine;
    await this.drop(diff.file.file.path, newNumber);
  }

  /**
   * Return the keys for reading the request and for answering it.
   * @returns {Keys}
   */
  keys() {
    return {
      ...this.reading.keys(),
      d: ["Drop the hunk", () => this.dropAtCursor("hunk")],
      D: ["Drop the file", () => this.dropAtCursor("file")],
      u: ["Undo a drop", () => this.undo()],
      Q: ["Ask the agent a question", () => this.ask()],
      o: ["Get a second opinion", () => this.getSecondOpinion()],
      E: ["Undo each hunk, to see whether a test fails", () => this.measureDeeply()],
      T: ["Start or stop the dev server", () => this.toggleDevServer()],
      M: ["Edit the commit message", () => this.editMessage()],
      m: ["Send it back for more work", () => this.sendBack()],
      a: ["Approve", () => this.approve(false)],
      l: ["Land it, approving it if need be", () => this.approve(true)],
    };
  }
}

// A person's answers to a request. Whatever the worktree does meanwhile, the request shown is the one approved.

import { act, report, showWarnings } from "./actions.js";
import { get, post, Refusal } from "./api.js";
import { askText, attempt, confirm, explained, menu, show, toast } from "./dialogs.js";
import { address, button, counted, fill, go, h } from "./dom.js";
import { keep } from "./drafts.js";
import { questionSlot } from "./question.js";
import { Reading } from "./reading.js";

/** @import { Changed, Keys, News, Request, View } from "./types.js" */

const PREVIEW_LINES = 12;

/** @param {string} text */
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/**
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function reviewView(query) {
  const name = query.get("name") ?? "";
  /** @type {Request} */
  const request = await get("review", { name }).catch(async (error) => {
    if (!(error instanceof Refusal) || !error.status || error.kind === "not_found") throw error;
    return post("review", { name }); // it may never have been checked
  });
  const review = new Review(name, request, query);
  await review.reading.load(request);
  review.checkIfOutdated();
  return review.view();
}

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
      drawn: () => this.draw(),
    });
    /** @type {News | undefined} */
    this.news = undefined;
    /** @type {number[]} */
    this.checkpoints = []; // from before each drop
    this.busy = false; // an answer of the person's is being carried out
    this.left = false;
    this.renewed = true; // the last look at the request got through
    this.trouble = h("div");
    this.asking = questionSlot(name);
    this.notice = h("div", { role: "status" });
    this.progress = h("p", { class: "progress", role: "status" });
    this.buttons = h("div", "buttons end");
  }

  /** @returns {View} */
  view() {
    const { head, about, general, index, tools, diff } = this.reading;
    const element = h(
      "div",
      "page wide review",
      h("div", "stack", head, this.trouble, this.asking.element, about, general),
      h("div", "columns", index, h("div", "stack", tools, diff.element)),
      h("footer", "", this.notice, this.progress, this.buttons),
    );
    const leave = () => {
      this.left = true;
      diff.close();
    };
    return { title: `Review ${this.name}`, element, keys: this.keys(), hear: (news) => this.hear(news), leave };
  }

  get row() {
    return this.news?.rows.find((row) => row.address === this.reading.request.address);
  }

  get replaced() {
    return Boolean(this.news?.focus) && this.news?.focus?.request !== this.reading.request.request;
  }

  get behind() {
    return this.reading.request.checksRunning || !this.renewed;
  }

  get due() {
    return this.reading.talk.comments.filter((comment) => comment.chosen && !comment.sent).length;
  }

  get conflict() {
    const { conflicts, baseBranch } = this.reading.request;
    return conflicts.withTarget.length > 0 && `It conflicts with ${baseBranch}.`;
  }

  get landLabel() {
    const { land, approved } = this.reading.request;
    const how = land === "pr" ? "open PR" : "merge";
    return approved ? capitalised(how) : `Approve and ${how}`;
  }

  /** This also notes that the person has opened it. */
  async checkIfOutdated() {
    await post("review", { name: this.name }).then(
      showWarnings,
      (error) => error.kind === "checks_failed" && fill(this.trouble, explained(error)),
    );
  }

  /** @param {News} news */
  async hear(news) {
    const changed = news.focus?.stamp !== this.news?.focus?.stamp || this.behind;
    this.news = news;
    this.progress.textContent = news.progress[this.name] ?? "";
    this.asking.show(this.row?.question);
    this.draw();
    if (changed && !this.replaced) await this.renew();
  }

  /** Its checks, its approval and its comments may change while the request stays the same. */
  async renew() {
    const latest = await get("review", { name: this.name }).catch(() => null);
    this.renewed = Boolean(latest);
    if (latest?.request !== this.reading.request.request) return;
    this.reading.request = this.reading.talk = latest;
    this.reading.draw();
  }

  async showLatest() {
    const latest = await attempt(get("review", { name: this.name }));
    if (!latest) return;
    this.reading.onlyNew = latest.sinceLastReview.length > 0 && latest.lastReviewAnswered && this.reading.onlyNew;
    await attempt(this.reading.load(latest));
    if (this.news?.focus) this.news.focus.request = latest.request;
    fill(this.trouble);
    this.draw();
  }

  /** What keeps the request on the screen from landing, with the way on. */
  obstacle() {
    /** @type {(text: string, way: HTMLElement) => HTMLElement} */
    const banner = (text, way) => h("div", "banner warning", h("span", "", text), way);
    if (!this.replaced)
      return (
        this.conflict &&
        banner(
          this.conflict,
          button("Update it", () => this.update()),
        )
      );
    if (this.news?.focus?.request)
      return banner(
        "There is a newer request than this one.",
        button("Show it", () => this.showLatest(), "primary"),
      );
    const link = h("a", { href: address("feature", { name: this.name }), class: "button" }, "See the feature");
    return banner("This request is no longer in review.", link);
  }

  draw() {
    const { request } = this.reading;
    const notice = !this.busy && this.obstacle();
    if ((notice ? notice.textContent : "") !== this.notice.textContent) fill(this.notice, notice);
    const off = this.replaced || this.busy;
    const unfit = off || Boolean(request.objection);
    const buttons = [
      button("More", () => this.more(), { disabled: off }),
      button(this.due ? `Send back (${this.due})` : "Send back", () => this.sendBack(), {
        disabled: off,
        "data-key": "back",
      }),
      !request.approved && button("Approve", () => this.approve(false), { disabled: unfit }),
      button(this.landLabel, () => this.approve(true), { class: "primary", disabled: unfit }),
    ];
    const state = JSON.stringify([off, unfit, this.due, request.approved]);
    if (state !== this.buttons.dataset.state) fill(this.buttons, buttons);
    this.buttons.dataset.state = state;
  }

  /**
   * @template T
   * @param {() => Promise<T>} answer
   */
  async carryOut(answer) {
    this.busy = true;
    this.draw();
    try {
      return await answer();
    } finally {
      this.busy = false;
      this.draw();
    }
  }

  /** @param {boolean} land */
  async approve(land) {
    const { request, message, whitespaceHidden } = this.reading;
    if (this.busy) return;
    const how = request.land === "pr" ? "open a pull request for" : "merge";
    const deed = land ? (request.approved ? capitalised(how) : `Approve and ${how}`) : "Approve";
    const cautions = [
      this.conflict && `${this.conflict} Update it first.`,
      this.due > 0 && `${counted(this.due, "comment")} will not be sent.`,
      this.reading.comments.writing.size > 0 && "A comment is still being written.",
      whitespaceHidden && "Changes to whitespace are not being shown.",
    ];
    const shown = cautions.map((caution) => caution && h("p", "banner warning", caution));
    const yes = land ? this.landLabel : "Approve";
    if (!(await confirm(`${deed} ${request.address}?`, yes, h("p", "prose muted", message), ...shown))) return;
    const answer = {
      name: this.name,
      request: request.request,
      message: message === request.message ? "" : message,
      land,
    };
    const { messageKey } = this.reading;
    await this.carryOut(async () => {
      if (!(await act("approve", answer))) return;
      keep(messageKey, "");
      this.goOn();
    });
  }

  async sendBack() {
    const { name, due } = this;
    const unfinished = this.reading.comments.writing.size > 0;
    if (unfinished && !(await confirm("A comment is still being written", "Send back without it"))) return;
    const title = due ? `Send ${counted(due, "comment")} to the agent` : `Send ${name} back`;
    const save = (/** @type {string} */ message) =>
      this.carryOut(async () => report(await post("revise", { name, message, tree: this.reading.request.tree })));
    const label = due ? "Anything more?" : "What should change?";
    if (await askText(title, { key: `feedback ${name}`, label, action: "Send", optional: due > 0, save })) this.goOn();
  }

  /** To the review that has waited longest in the same repository, if there is another. */
  goOn() {
    const { repo } = this.reading.request;
    const next = this.news?.rows.find((row) => row.state === "needs review" && row.repo === repo && row !== this.row);
    if (!this.left) go(next ? address("review", { name: next.address }) : "/");
  }

  /**
   * @param {string} path
   * @param {number | null} line
   */
  async drop(path, line) {
    const { name } = this;
    const { request } = this.reading;
    /** @type {string[] | undefined} */
    const lines = await attempt(get("part", { name, base: request.baseCommit, tree: request.tree, path, line }));
    if (!lines) return;
    const more = lines.length > PREVIEW_LINES && `\n… and ${lines.length - PREVIEW_LINES} more`;
    const preview = lines.length > 0 && h("pre", "wrapped", lines.slice(0, PREVIEW_LINES).join("\n"), more);
    if (!(await confirm(`Drop ${line ? "this hunk of" : "every change to"} ${path}?`, "Drop", preview))) return;
    const done = await this.amend("drop", { name, path, line, request: request.request });
    if (done?.checkpoint) this.checkpoints.push(done.checkpoint);
    if (done)
      toast(
        done.summary,
        "",
        button("Undo", () => this.undo()),
      );
  }

  async undo() {
    const checkpoint = this.checkpoints.at(-1);
    if (!checkpoint) return toast("You have dropped nothing here");
    const done = await this.amend("undo", { name: this.name, checkpoint, request: this.reading.request.request });
    if (done) this.checkpoints.pop();
    return done && report(done);
  }

  /**
   * @param {string} route
   * @param {object} body
   * @param {string} [title] of a refusal
   * @returns {Promise<Changed | undefined>}
   */
  amend(route, body, title) {
    return this.carryOut(async () => {
      const done = await attempt(post(route, body), title);
      if (done?.verbs.includes("review")) await this.showLatest();
      return done;
    });
  }

  async update() {
    // Conflicts come as a refusal, though the update has been made.
    const done = await this.amend("update", { name: this.name }, `Updating ${this.name}`);
    if (done) report(done);
  }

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

  async ask() {
    const { name } = this;
    const save = async (/** @type {string} */ question) => {
      toast("Asked. Its answer will open here.");
      attempt(post("ask", { name, question })).then((exchange) => {
        if (exchange) show(`You asked: ${question}`, h("p", "prose", exchange.answer));
        else keep(`ask ${name}`, question);
      });
    };
    await askText(`Ask the agent of ${name}`, { key: `ask ${name}`, label: "Your question", action: "Ask", save });
  }

  async opinion() {
    /** @type {{repo: string, agents: string[]}[]} */
    const known = (await attempt(get("repositories"))) ?? [];
    const agents = known.find(({ repo }) => repo === this.row?.repo)?.agents ?? [];
    const consult = (/** @type {string} */ agent) => attempt(post("review", { name: this.name, with: agent }));
    await menu(
      "Get a second opinion from",
      agents.map((agent) => [agent, () => consult(agent)]),
    );
  }

  dev() {
    return act("dev", { name: this.name, stop: Boolean(this.reading.talk.devUrl) });
  }

  more() {
    const { name } = this;
    /** @type {[string, () => unknown][]} */
    const entries = [
      ["Comment on the whole change", () => this.reading.comment({ path: "", line: null, endLine: null, side: "new" })],
      ["Ask the agent", () => this.ask()],
      ["Get a second opinion", () => this.opinion()],
      [this.reading.talk.devUrl ? "Stop the dev server" : "Start the dev server", () => this.dev()],
      [`Update from ${this.reading.request.baseBranch}`, () => this.update()],
    ];
    if (this.row?.verbs.includes("compare"))
      entries.push(["Compare the attempts", () => go(address("compare", { name }))]);
    if (this.checkpoints.length) entries.push(["Undo the last drop", () => this.undo()]);
    return menu("More", entries);
  }

  /** @returns {Keys} */
  keys() {
    const { diff } = this.reading;
    const dropAtCursor = (/** @type {boolean} */ whole) =>
      diff.file
        ? this.drop(diff.file.file.path, whole ? null : (diff.chosenLines()[0]?.[3] ?? null))
        : toast("Move to a file first: } goes to the next");
    return {
      ...this.reading.keys(),
      d: ["Drop the hunk", () => dropAtCursor(false)],
      D: ["Drop the file", () => dropAtCursor(true)],
      u: ["Undo a drop", () => this.undo()],
      Q: ["Ask the agent a question", () => this.ask()],
      o: ["Get a second opinion", () => this.opinion()],
      T: ["Start or stop the dev server", () => this.dev()],
      M: ["Edit the commit message", () => this.editMessage()],
      m: ["Send it back for more work", () => this.sendBack()],
      a: ["Approve", () => this.approve(false)],
      l: ["Land it, approving it if need be", () => this.approve(true)],
    };
  }
}

// The state of an open review: the request on the screen, its diff, and whether that is still the feature's request.
// Another request is never swapped in. Only the person can ask for that.

import { naming, showResults } from "../actions/actions.js";
import { asApiError, get, postWithoutKey } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { rows } from "../core/fleet.js";
import { keep, kept, queryValue, setQuery, visit } from "../core/navigation.js";
import { elementWithKey, redraw } from "../core/render.js";
import { CURSOR_KEY } from "../diff/rows.js";
import { DiffState } from "../diff/state.js";
import { attempt } from "../widgets/failure.js";
import { toast } from "../widgets/toasts.js";

/** @import { ApiError } from "../core/api.js" */
/** @import { Discussion, Request, Row } from "../types.js" */
/** @typedef {{onlyNew: boolean, ignoresWhitespace: boolean}} View how the diff is shown */

const GONE_KINDS = ["wrong_state", "not_found", "conflict"]; // the errors that mean that there is no request

/**
 * Fetch a feature's request and its diff, and return the review of that.
 * @param {string} name
 */
export async function openReview(name) {
  const [feature, request] = await Promise.all([get("feature", { name }), fetchRequest(name)]);
  const reading = new Reading(feature.row, request);

  // After a reload or Back, the request may not be the one that was being read here.
  const isAnother = (kept("request") ?? request.request) !== request.request;
  const since = queryValue("since");
  const hasNewChanges = request.sinceLastReview.length > 0;
  const onlyNew = isAnother || !since ? hasNewChanges && (isAnother || request.lastReviewAnswered) : since === "review";
  await reading.show(request, { onlyNew, ignoresWhitespace: queryValue("w") !== null });
  reading.registerOpening();
  return reading;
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
    const { isUnreachable, kind } = asApiError(error);
    if (isUnreachable || kind !== "wrong_state") throw error;
    return postWithoutKey("review", { name });
  }
}

export class Reading {
  /**
   * @param {Row} row
   * @param {Request} request
   */
  constructor(row, request) {
    this.firstRow = row;
    this.request = request;
    /** @type {Discussion} */
    this.discussion = request;
    /** @type {View} */
    this.view = { onlyNew: false, ignoresWhitespace: false };
    this.diff = new DiffState((path) => Boolean(this.foldReason(path)));
    /** @type {Request | null} */
    this.newer = null; // the feature's request, if that is another one by now
    this.isGone = false; // the feature has no request any more
    this.isOutdated = false; // its worktree has changed since the request
    this.isBusy = false; // an approval, a drop or another answer is running
    /** @type {ApiError | null} */
    this.checkError = null; // why its changed files could not be submitted again
    this.findingIndex = -1; // of the finding that was last gone to
    this.visitNumber = visit.number;
    // Replies may overtake each other, so each fetch takes a number, and an older one never replaces a newer.
    this.fetchCount = 0;
    this.appliedFetch = 0;
    this.showCount = 0;
  }

  /** The feature's latest row. */
  get row() {
    return rows().find(({ id }) => id === this.firstRow.id) ?? this.firstRow;
  }

  /** Whether this review is still on the screen. */
  get isOpen() {
    return visit.number === this.visitNumber;
  }

  /** Whether the request on the screen is the feature's, and is what its worktree has. */
  get isCurrent() {
    return !(this.newer || this.isGone || this.isOutdated);
  }

  /** The commit or the tree that the files on the screen are compared with. */
  get oldSide() {
    return this.diff.range?.old ?? this.request.baseCommit;
  }

  /** The commit message to approve with. The person's rewording lasts until the agent proposes another. */
  get message() {
    const reworded = drafts.get(`${this.row.id} reworded`);
    const applies = reworded?.of === this.request.message && !this.request.approved;
    return /** @type {string} */ (applies ? reworded.text : this.request.message);
  }

  set message(text) {
    drafts.set(`${this.row.id} reworded`, { text, of: this.request.message });
  }

  /**
   * Return why a file starts folded, such as "viewed" or "generated", or "" if it does not.
   * @param {string} path
   */
  foldReason(path) {
    if (this.discussion.viewed.includes(path)) return "viewed";
    return Object.hasOwn(this.request.folded, path) ? this.request.folded[path] : "";
  }

  /**
   * Fetch a request's diff, and then show the two together, so that an approval is always of what is shown.
   * @param {Request} request
   * @param {View} view
   */
  async show(request, view) {
    this.showCount += 1;
    const number = this.showCount;
    const sinceTree = view.onlyNew ? request.sinceTree : null;
    const old = sinceTree ?? request.baseCommit;
    const range = { name: this.row.address, old, new: request.tree, ignoreWhitespace: view.ignoresWhitespace };
    const files = await get("files", range);
    if (number !== this.showCount || !this.isOpen) return;

    if (request.request !== this.request.request) {
      this.adopt(request);
      this.diff.forgetFolded(); // a folded file may have changed
      this.isOutdated = false;
      this.checkError = null;
      this.appliedFetch = this.fetchCount + 1; // those under way may have the old request
    }
    this.view = { ...view, onlyNew: sinceTree !== null };
    this.diff.show(range, files);
    keep("request", request.request);
    const since = request.sinceTree && (sinceTree ? "review" : "base");
    setQuery({ since, w: view.ignoresWhitespace ? "1" : null });
  }

  /** @param {Request} request */
  adopt(request) {
    this.request = request;
    this.discussion = request;
    this.newer = null;
    this.isGone = false;
  }

  /**
   * Show the request on the screen in another way.
   * @param {Partial<View>} changed
   */
  async changeView(changed) {
    if (changed.onlyNew && !this.request.sinceTree) toast("This is your first review of it");
    else await attempt(this.show(this.request, { ...this.view, ...changed }));
  }

  /** Tell the server that the person has opened the review. It submits an outdated request again, which may fail. */
  async registerOpening() {
    try {
      showResults(await postWithoutKey("review", naming(this.row)));
    } catch (error) {
      const failure = asApiError(error);
      if (failure.kind === "checks_failed") this.checkError = failure;
      redraw();
    }
  }

  /** Fetch the feature's request, and take from it the checks and the comments of the one that is shown. */
  async refresh() {
    this.fetchCount += 1;
    const number = this.fetchCount;
    const shown = this.request;
    const latest = await get("review", naming(this.row)).catch(asApiError);
    const isPassingError = latest instanceof Error && !GONE_KINDS.includes(asApiError(latest).kind);
    if (isPassingError) return;

    const isSame = latest.request === shown.request || this.isOwnRewording(latest);
    const query = { ...naming(this.row), base: shown.baseCommit, tree: shown.tree };
    const discussion = isSame ? latest : await get("discussion", query).catch(() => this.discussion);
    if (number < this.appliedFetch) return;

    this.appliedFetch = number;
    if (isSame) {
      this.adopt(latest);
      keep("request", latest.request);
    } else {
      this.discussion = discussion;
      this.newer = latest instanceof Error ? null : latest;
      this.isGone = latest instanceof Error;
    }
    redraw();
  }

  /**
   * Whether a request is the one on the screen, with the message that the person has given it.
   * @param {Request} latest
   */
  isOwnRewording(latest) {
    const hasSameFiles = latest.tree === this.request.tree && latest.baseCommit === this.request.baseCommit;
    const hasSameCommits = JSON.stringify(latest.commits) === JSON.stringify(this.request.commits);
    return hasSameFiles && hasSameCommits && latest.message.trim() === this.message.trim();
  }

  /** Find out whether the worktree has changed since the request. No snapshot tells of that. */
  async checkWorktree() {
    const { request } = this.request;
    const isOutdated = await get("outdated", naming(this.row)).catch(() => this.isOutdated);
    if (request !== this.request.request || isOutdated === this.isOutdated) return;
    this.isOutdated = isOutdated;
    redraw();
  }

  /**
   * Replace the request on the screen with the feature's current one.
   * After any change but the person's own, what is new is shown first.
   * @param {string} [ownRequest] the id of the request that the person's own change has made
   */
  async showLatest(ownRequest) {
    /** @type {Request | undefined} */
    const latest = await attempt(postWithoutKey("review", naming(this.row)));
    if (!latest) return;
    const isOwnChange = latest.request === ownRequest;
    const onlyNew = latest.sinceLastReview.length > 0 && (this.view.onlyNew || !isOwnChange);
    await attempt(this.show(latest, { onlyNew, ignoresWhitespace: this.view.ignoresWhitespace && isOwnChange }));
    if (isOwnChange) {
      // What had the focus may have been dropped.
      if (document.activeElement === document.body) elementWithKey(CURSOR_KEY)?.focus({ preventScroll: true });
      return;
    }
    if (this.view.onlyNew && this.diff.files.length) this.diff.moveTo({ file: 0, row: -1 });
    else scrollTo(0, 0);
  }

  /**
   * Run an answer with the footer's buttons disabled, and return its result.
   * @template T
   * @param {() => Promise<T>} answer
   */
  async whileBusy(answer) {
    this.isBusy = true;
    redraw();
    try {
      return await answer();
    } finally {
      this.isBusy = false;
      redraw();
    }
  }
}

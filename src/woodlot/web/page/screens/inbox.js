// The inbox: first the features that need you, and then the others and the queue, by repository.

import { useLayoutEffect } from "preact/hooks";
import { fleet, rows } from "../core/fleet.js";
import { folderName } from "../core/format.js";
import { useLive } from "../core/live.js";
import { keep, kept, navigate, queryValue, setQuery, visit } from "../core/navigation.js";
import { elementWithKey, html } from "../core/render.js";
import { useScreen } from "../core/screen.js";
import { Button, Loading } from "../widgets/controls.js";
import { Failure } from "../widgets/failure.js";
import { Words } from "../widgets/words.js";
import { Card, cardKeys } from "./cards.js";
import { News, showNews } from "./news.js";

/** @import { Row } from "../types.js" */

/**
 * Go to the inbox, and to a feature's card as soon as it is there.
 * @param {string} address
 */
export function showInInbox(address) {
  navigate("/");
  keep("filter", "");
  keep("wanted", address);
}

export function InboxScreen() {
  const showsFinished = queryValue("all") !== null;
  const states = rows().map((row) => `${row.id} ${row.state}`);
  const finished = useLive("finished", showsFinished ? {} : null, { watch: states });
  const news = useLive("unseen", {}, { watch: states });
  const hasArrived = (/** @type {{value?: unknown, error?: unknown}} */ { value, error }) => Boolean(value ?? error);
  const isLoaded = fleet.snapshot !== null && (!showsFinished || hasArrived(finished));

  /** @type {string} */
  const filter = kept("filter") ?? "";
  const matches = (/** @type {Row} */ row) => searchableText(row).includes(filter.trim().toLowerCase());
  const unfinishedRows = rows().filter(matches);
  // The list of finished ones may be a moment older than the snapshot.
  const isStillFinished = (/** @type {Row} */ row) => !rows().some((other) => other.id === row.id);
  /** @type {Row[] | undefined} */
  const finishedRows = finished.value?.filter(isStillFinished).filter(matches);

  const toggleFinished = () => setQuery({ all: showsFinished ? null : "" });
  const keys = {
    ...cardKeys([...unfinishedRows, ...(finishedRows ?? [])]),
    search: () => elementWithKey("filter")?.focus(),
    everything: toggleFinished,
    news: () => showNews(news.value),
  };
  // The news lies above the cards, so the old scroll position is right only once that is there.
  useScreen({ keys, isLoaded: isLoaded && (hasArrived(news) || !kept("position")) });
  useWantedCard();

  return html`
    <div class="page stack loose">
      <div class="heading"><h1>Inbox</h1><${Filter} text=${filter} /></div>
      <${News} unseen=${news.value} />
      ${fleet.snapshot ? html`<${Unfinished} shown=${unfinishedRows} isFiltered=${Boolean(filter)} />` : html`<${Loading} />`}
      ${finishedRows && html`<${Section} title="Finished" rows=${finishedRows} empty=${filter ? "None matches." : "None yet."} />`}
      <${Failure} error=${finished.error} />
      <p class="centred">
        <${Button} class="link" onPress=${toggleFinished}>${showsFinished ? "Hide finished" : "Show finished"}<//>
      </p>
    </div>`;
}

/** Scroll to the card that `showInInbox` has asked for, once it is drawn. */
function useWantedCard() {
  useLayoutEffect(() => {
    const row = rows().find(({ address }) => address === kept("wanted"));
    const link = visit.hasArrived && elementWithKey(row?.id);
    if (!link) return;
    keep("wanted", null);
    link.focus({ preventScroll: true });
    link.scrollIntoView({ block: "center" });
  });
}

/** @param {{text: string}} props */
function Filter({ text }) {
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = (event) => keep("filter", event.currentTarget.value);
  /** @param {KeyboardEvent & {currentTarget: HTMLInputElement}} event */
  const onKeyDown = (event) => event.key === "Enter" && event.currentTarget.blur();
  return html`
    <input type="search" placeholder="Filter" aria-label="Filter" data-key="filter" value=${text}
      onInput=${onInput} onKeyDown=${onKeyDown} />`;
}

/**
 * The sections of the unfinished features that match the filter.
 * @param {{shown: Row[], isFiltered: boolean}} props
 */
function Unfinished({ shown, isFiltered }) {
  const problem = fleet.snapshot?.problem;
  if (problem) return html`<p class="failure" role="alert"><span><${Words} text=${problem} /></span></p>`;
  if (!rows().length) return html`<${NoFeatures} />`;

  const waiting = shown.filter((row) => row.needsPerson);
  const others = shown.filter((row) => !row.needsPerson);
  const repos = [...new Set(others.map((row) => row.repo))].sort();
  const sections = repos.flatMap((repo) => {
    const started = others.filter((row) => row.repo === repo && row.label !== "queued");
    const queued = others.filter((row) => row.repo === repo && row.label === "queued");
    return [
      html`<${Section} key=${repo} title=${folderName(repo)} rows=${started} />`,
      html`<${Section} key="queued ${repo}" title="Queued in ${folderName(repo)}" rows=${queued} />`,
    ];
  });

  const empty = isFiltered ? "None of those that wait for you matches." : "Nobody is waiting for you.";
  const hasSeveralRepositories = new Set(rows().map((row) => row.repo)).size > 1;
  return html`
    <${Section} title="Needs you" rows=${waiting} empty=${empty} withRepository=${hasSeveralRepositories} />
    ${sections}`;
}

/**
 * A titled list of cards. Without any, it shows `empty` or, without that, nothing.
 * @param {{title: string, rows: Row[], empty?: string, withRepository?: boolean}} props
 */
function Section({ title, rows, empty, withRepository }) {
  if (!rows.length && !empty) return null;
  const cards = rows.map((row) => html`<${Card} key=${row.id} row=${row} withRepository=${withRepository} />`);
  return html`
    <section>
      <h2>${title}${rows.length > 0 && html`<span class="count">${rows.length}</span>`}</h2>
      ${rows.length ? html`<ul class="cards">${cards}</ul>` : html`<p class="muted">${empty}</p>`}
    </section>`;
}

function NoFeatures() {
  return html`
    <div class="empty stack">
      <h2>No features yet</h2>
      <p>Hand an agent a task, and it shows up here.</p>
      <p><a href="/new" class="button primary">Add a task</a></p>
    </div>`;
}

/**
 * Return the text of a feature that the filter is matched against, in lower case.
 * @param {Row} row
 */
function searchableText({ address, repositories, host, label, summary, reason, question }) {
  const asked = question ? [question.text, ...question.options] : [];
  return [address, repositories, host, label, summary, reason, ...asked].join(" ").toLowerCase();
}

// The review screen, on which a person approves a request or sends it back.

import { useEffect, useState } from "preact/hooks";
import { QuestionBox } from "../actions/question.js";
import { asApiError, connection } from "../core/api.js";
import { fleet, rows } from "../core/fleet.js";
import { counted } from "../core/format.js";
import { useRefreshing } from "../core/live.js";
import { screenUrl } from "../core/navigation.js";
import { html } from "../core/render.js";
import { useScreen } from "../core/screen.js";
import { DiffSize, Loading } from "../widgets/controls.js";
import { Failure, NotAvailable } from "../widgets/failure.js";
import { ChecksPill, FindingsPill } from "../widgets/pills.js";
import { finishDrop } from "./amending.js";
import { AttachmentFigure } from "./evidence.js";
import { Files } from "./files.js";
import { Footer } from "./footer.js";
import { reviewKeys } from "./keys.js";
import { placeNotes } from "./notes.js";
import { Overview } from "./overview.js";
import { openReview } from "./reading.js";

/** @import { ApiError } from "../core/api.js" */
/** @import { Reading } from "./reading.js" */

const RUNNING_CHECK_INTERVAL = 1000; // ms
const WORKTREE_INTERVAL = 4000; // ms

/** @param {{name: string}} props */
export function ReviewScreen({ name }) {
  const [{ reading, error }, setOpened] = useState(/** @type {{reading?: Reading, error?: ApiError}} */ ({}));

  function open() {
    if (reading) return;
    openReview(name).then(
      (opened) => setOpened({ reading: opened }),
      (failure) => setOpened({ error: asApiError(failure) }),
    );
  }
  // After an error, it is opened again when an outage ends, or when the feature comes to have a request.
  const hasRequest = rows().some((row) => row.address === name && row.verbs.includes("review"));
  const isWorthAnotherTry = Boolean(error && (error.isOver || (error.kind === "wrong_state" && hasRequest)));
  useEffect(open, [isWorthAnotherTry]);

  const keys = reading && reviewKeys(reading);
  useScreen({ title: `Review ${name}`, keys, isLoaded: Boolean(reading ?? error), focus: name });
  if (reading) return html`<${Review} reading=${reading} />`;
  return error ? html`<${NotAvailable} error=${error} />` : html`<${Loading} />`;
}

/** @param {{reading: Reading}} props */
function Review({ reading }) {
  const { request, discussion, row } = reading;
  const every = request.checksRunning ? RUNNING_CHECK_INTERVAL : 0;
  useRefreshing(() => reading.refresh(), { watch: fleet.snapshot?.focus, every });
  useRefreshing(() => reading.checkWorktree(), { every: WORKTREE_INTERVAL });
  useEffect(() => {
    finishDrop(reading); // one whose reply was lost
  }, [connection.recoveryCount]);

  const notes = placeNotes(reading);
  const attachments = discussion.attachments.map(
    (attachment) =>
      html`<${AttachmentFigure} key="${request.request} ${attachment.name}" reading=${reading} attachment=${attachment} />`,
  );
  return html`
    <div class="page wide review">
      <div class="stack">
        <${Heading} reading=${reading} />
        <${Failure} error=${reading.checkError} />
        ${row.question && html`<div class="card waiting"><${QuestionBox} row=${row} /></div>`}
        <${Overview} reading=${reading} />
        ${attachments}
        ${notes.general}
      </div>
      ${!request.report && html`<${Files} reading=${reading} notesByFile=${notes.byFile} />`}
      <${Footer} reading=${reading} />
    </div>`;
}

/** @param {{reading: Reading}} props */
function Heading({ reading: { request, discussion, row } }) {
  const aboutTheChange = html`
    <${ChecksPill} state=${discussion.checkStatus?.state ?? "not checked"} />
    <${FindingsPill} count=${discussion.evidence.findings.length} />
    ${request.unchanged && html`<span class="pill warning">no change since your last review</span>`}
    <span class="muted">${counted(request.files.length, "file")} <${DiffSize} files=${request.files} /></span>`;
  return html`
    <div class="title">
      <h1><a href=${screenUrl("feature", row.address)}>${request.address}</a></h1>
      <span class="muted">in ${row.repositories}</span>
      ${request.approved && html`<span class="pill good">approved</span>`}
      ${request.report ? html`<span class="pill">report</span>` : aboutTheChange}
    </div>`;
}

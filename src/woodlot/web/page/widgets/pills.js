// The coloured labels that sum a feature up. Every screen shows the same ones.

import { counted } from "../core/format.js";
import { html } from "../core/render.js";

/** @import { Row } from "../types.js" */

/** @type {Record<string, string>} */
const TONES = {
  approved: "good",
  blocked: "bad",
  "checks flaky": "bad",
  "checks passed": "good",
  "checks passed at ready": "good",
  "checks running": "busy",
  crashed: "bad",
  damaged: "bad",
  done: "good",
  merged: "good",
  missing: "bad",
  working: "busy",
};

/**
 * Return the class that colours a feature's state, or that of its checks.
 * @param {string} state
 * @param {string} otherwise
 */
export function toneOf(state, otherwise) {
  if (Object.hasOwn(TONES, state)) return TONES[state];
  return state.includes("fail") ? "bad" : otherwise;
}

/** @param {{state: string}} props */
export const ChecksPill = ({ state }) => html`<span class="pill ${toneOf(state, "warning")}">${state}</span>`;

/** @param {{count: number | null}} props */
export const FindingsPill = ({ count }) =>
  count ? html`<span class="pill warning">${counted(count, "finding")}</span>` : null;

/**
 * A feature's state, and whatever speaks against its request.
 * @param {{row: Row}} props
 */
export function Pills({ row }) {
  const saysChecksFailed = row.checksPassed === false && row.checksState !== row.label;
  return html`
    <span class="pill state ${toneOf(row.label, row.needsPerson ? "warning" : "")}">${row.label}</span>
    ${saysChecksFailed && html`<${ChecksPill} state=${row.checksState} />`}
    <${FindingsPill} count=${row.findings} />`;
}

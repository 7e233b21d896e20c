// woodlot's own messages, which are written for a terminal: they have backticks, and their hints are commands.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { html } from "../core/render.js";

/** Supplies the function that returns the button for a woodlot command, or null if the page has none. */
export const CommandButtons = createContext(/** @type {(command: string) => unknown} */ (() => null));

/**
 * Split a text at its backticks, and pass each part that lies between a pair of them to `drawCode`.
 * @param {string} text
 * @param {(code: string) => unknown} drawCode
 */
function withCode(text, drawCode) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? drawCode(part) : part));
}

/**
 * A message that may quote an agent. Nothing in it becomes a button, since the agent could have chosen the command.
 * @param {{text: string}} props
 */
export const Words = ({ text }) => withCode(text, (code) => html`<code>${code}</code>`);

/**
 * A hint, with a button in place of each command that the page can run. Any other is marked as one for a terminal.
 * @param {{text: string}} props
 */
export function Hint({ text }) {
  const buttonFor = useContext(CommandButtons);

  /** @param {string} code */
  function drawCode(code) {
    const isCommand = /^(woodlot|git) /.test(code);
    if (!isCommand) return html`<code>${code}</code>`;
    return buttonFor(code) ?? html`<code>${code}</code> <span class="muted">(in a terminal)</span>`;
  }

  // A hint may also be nothing but a command, perhaps followed by more words.
  const marked = text.replace(/^((?:woodlot|git) [^`;,\n]*)(?=$|[;,])/gm, "`$1`");
  return withCode(marked, drawCode);
}

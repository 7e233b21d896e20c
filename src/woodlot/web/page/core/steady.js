// A tap is meant for what stood there a moment ago. So a button ignores taps just after it has appeared, moved, changed
// its label, or been uncovered by a dialog. Scrolling does not count as moving.

const HOLD_TIME = 500; // ms
const TOLERANCE = 8; // px

/** @type {WeakMap<Element, number>} */
const releaseTimers = new WeakMap();

/** Return where each guarded button is on the screen, and what it says. */
function measureButtons() {
  const buttons = [...document.querySelectorAll("[data-steady]")];
  return new Map(buttons.map((button) => [button, { box: button.getBoundingClientRect(), label: button.textContent }]));
}

const topDialog = () => [...document.querySelectorAll("dialog")].at(-1);

/**
 * Run `draw`, and then hold each button that is not as it was before.
 * @param {() => void} draw
 */
export function holdingMovedButtons(draw) {
  const before = measureButtons();
  const dialogBefore = topDialog();
  draw();

  const hasDialogChanged = topDialog() !== dialogBefore;
  for (const [button, { box, label }] of measureButtons()) {
    const old = before.get(button);
    const isSteady = old?.label === label && Math.hypot(box.x - old.box.x, box.y - old.box.y) <= TOLERANCE;
    if (hasDialogChanged || !isSteady) hold(button);
  }
}

/** @param {Element} button */
function hold(button) {
  button.ariaDisabled = "true";
  clearTimeout(releaseTimers.get(button));
  const release = () => button.removeAttribute("aria-disabled");
  releaseTimers.set(button, setTimeout(release, HOLD_TIME));
}

/**
 * Whether a button should ignore a tap now.
 * @param {Element} button
 */
export const isHeld = (button) => button.ariaDisabled === "true";

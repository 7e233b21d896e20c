// The page's entry point. It draws the screen that the URL names, inside the frame that all screens share.
//
// A folder imports only from those after it: screens, review, diff, actions, widgets, core.

import { showResults } from "./actions/actions.js";
import { commandButton } from "./actions/commands.js";
import { connection, isPaired } from "./core/api.js";
import { resendInterrupted } from "./core/drafts.js";
import { waitingCount } from "./core/fleet.js";
import { keyList, setCommonKeys } from "./core/keys.js";
import { navigate, onLeaving, visit } from "./core/navigation.js";
import { html, mount } from "./core/render.js";
import { ReviewScreen } from "./review/screen.js";
import { CompareScreen } from "./screens/compare.js";
import { FeatureScreen } from "./screens/feature.js";
import { InboxScreen } from "./screens/inbox.js";
import { NewTaskScreen } from "./screens/new_task.js";
import { PairingScreen, pairFromLink } from "./screens/pairing.js";
import { Button } from "./widgets/controls.js";
import { closeDialogs, Dialogs, showDialog } from "./widgets/dialogs.js";
import { attempt } from "./widgets/failure.js";
import { Toasts } from "./widgets/toasts.js";
import { CommandButtons } from "./widgets/words.js";

/** @type {Record<string, (props: {name: string}) => unknown>} */
const SCREENS = {
  "/": InboxScreen,
  "/feature": FeatureScreen,
  "/review": ReviewScreen,
  "/compare": CompareScreen,
  "/new": NewTaskScreen,
};

function Page() {
  const Screen = isPaired() ? (SCREENS[location.pathname] ?? InboxScreen) : PairingScreen;
  const name = new URLSearchParams(location.search).get("name") ?? "";
  return html`
    <${CommandButtons.Provider} value=${commandButton}>
      <${TopBar} />
      <main id="view" tabindex="-1"><${Screen} key=${visit.number} name=${name} /></main>
      <${Toasts} />
      <${Dialogs} />
    <//>`;
}

/** The bar at the top of every screen, and the notices that may hang from it. */
function TopBar() {
  const links = html`
    ${waitingCount() > 0 && html`<a href="/" id="waiting"><span class="pill warning">${waitingCount()} waiting</span></a>`}
    <span class="spacer" />
    <${Button} id="keys" class="quiet" onPress=${listKeys}>Keys<//>
    <a href="/new" class="button">New task</a>`;
  return html`
    <header id="bar">
      <a href="/" id="home"><img src="/page/icon.svg" alt="" width="22" height="22" />woodlot</a>
      ${isPaired() && links}
      ${connection.runningCalls > 0 && html`<progress aria-label="Working" />`}
    </header>
    <p id="offline" class="banner bad" role="status" hidden=${connection.isOnline || !isPaired()}>
      woodlot cannot be reached. What you see may be out of date, and what you have typed is kept.
    </p>`;
}

/** Show a dialog that lists the keys of the current screen. */
function listKeys() {
  const rows = keyList().map(([key, meaning]) => html`<div><dt><kbd>${key}</kbd></dt><dd>${meaning}</dd></div>`);
  return showDialog("Keys", html`<dl class="keys">${rows}</dl>`);
}

setCommonKeys({
  keys: listKeys,
  leave: () => location.pathname !== "/" && navigate("/"),
  spawn: () => navigate("/new"),
});
onLeaving(closeDialogs);
addEventListener("hashchange", pairFromLink);

await pairFromLink();
mount(Page, document.body);
if (isPaired()) {
  for (const call of resendInterrupted()) attempt(call).then(showResults);
}

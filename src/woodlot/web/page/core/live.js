// Keeping what a screen has fetched current.

import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, connection, get } from "./api.js";

/** @import { ApiError } from "./api.js" */

/**
 * Run `refresh` now, whenever `watch` changes, after each change that this page makes, after an outage and, with
 * `every`, that many ms after its last run.
 * @param {() => Promise<unknown>} refresh
 * @param {{watch?: unknown, every?: number}} options
 */
export function useRefreshing(refresh, { watch, every = 0 }) {
  useEffect(() => {
    let timer = 0;
    let isCurrent = true;
    /** @param {boolean} isWanted */
    async function run(isWanted) {
      if (isWanted) await refresh();
      if (every && isCurrent) timer = setTimeout(() => run(!document.hidden), every);
    }
    run(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [JSON.stringify(watch), every, connection.changeCount, connection.recoveryCount]);
}

/**
 * Return a GET route's latest result or error. Both are undefined until the first reply, and during an outage the last
 * result stays.
 * @param {string} route
 * @param {object | null} query null fetches nothing
 * @param {{watch?: unknown, every?: number, once?: boolean}} [options] `once` is for a result that never changes
 * @returns {{value?: any, error?: ApiError}}
 */
export function useLive(route, query, { watch, every, once = false } = {}) {
  const call = JSON.stringify([route, query]);
  const [result, setResult] = useState(/** @type {{call?: string, value?: any, error?: ApiError}} */ ({}));
  const state = useRef({ call, started: 0, applied: 0 }).current;
  state.call = call;
  const current = result.call === call ? result : {};

  async function refresh() {
    if (!query || (once && "value" in current)) return;
    state.started += 1;
    const number = state.started;
    const outcome = await get(route, query).then(
      (value) => ({ value, error: undefined }),
      (error) => ({ error: asApiError(error) }),
    );
    if (state.call !== call || number < state.applied) return; // it has been overtaken
    state.applied = number;
    setResult((old) => {
      const keepsOld = outcome.error?.isUnreachable && old.call === call && "value" in old;
      return keepsOld ? old : { call, ...outcome };
    });
  }

  useRefreshing(refresh, { watch: [call, watch], every });
  return current;
}

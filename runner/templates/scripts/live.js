// Follows a run, also after its end, since it may be resumed. Its recorder keeps rewriting two scripts: a small one
// that calls `runner.pulse`, and the page's body, which calls `runner.update` and is loaded only when it has changed.
// After each change, `runner:updated` is dispatched on `document`.

/**
 * @typedef {object} RunNews
 * @property {string} status
 * @property {number} written When, in seconds on the clock of the run's machine.
 * @property {string} version Of the body.
 * @property {string | null} source The address of the body's script, if there is one.
 */

/** @type {(first: RunNews, pulseAddress: string, lostAfter: number) => void} */
runner.follow = (first, pulseAddress, lostAfter) => {
  const QUIET_SECONDS = 20;
  const [RUNNING_PAUSE, ENDED_PAUSE] = [1000, 4000];
  const pulse = /** @type {HTMLElement} */ (document.getElementById("pulse"));
  let [news, shown, isAnswered] = [first, first.version, false];
  // The first answer may be old. Of later news, the age is counted on this machine's clock, which may differ from the run's.
  let heard = Math.min(Date.now(), first.written * 1000);
  const setTitle = (/** @type {string} */ status) => (document.title = document.title.replace(/\w+$/, status));
  const load = (/** @type {string} */ address) => runner.load(`${address}?${Date.now()}`);

  runner.pulse = (/** @type {RunNews} */ newer) => {
    if (newer.written !== news.written) heard = isAnswered ? Date.now() : Math.min(Date.now(), newer.written * 1000);
    [news, isAnswered] = [newer, true];
  };

  runner.update = (/** @type {RunNews & {body: string}} */ update) => {
    shown = update.version;
    runner.morph(document.getElementById("page"), update.body);
    setTitle(update.status);
    queueMicrotask(() => document.dispatchEvent(new Event("runner:updated"))); // Once the charts are drawn.
  };

  /** @param {number} age */
  function showAge(age) {
    const ago = runner.scales.speller("seconds")(Math.round(age));
    const isLost = age > lostAfter;
    pulse.hidden = news.status !== "running";
    pulse.className = age > QUIET_SECONDS ? "quiet" : "";
    pulse.textContent = isLost ? `This run seems to be lost: last heard from ${ago} ago` : `Live, last heard from ${ago} ago`;
    if (isLost && !pulse.hidden) {
      setTitle("lost");
      for (const each of document.querySelectorAll(".running")) each.classList.replace("running", "lost");
      for (const each of document.querySelectorAll(".status.lost")) each.textContent = "lost";
      for (const each of document.querySelectorAll("[data-lost]")) each.textContent = each.getAttribute("data-lost");
    }
  }

  async function poll() {
    if (news.status !== "running" && document.hidden) return document.addEventListener("visibilitychange", poll, { once: true });
    await load(pulseAddress);
    if (news.source && news.version !== shown) await load(news.source);
    const age = (Date.now() - heard) / 1000;
    showAge(age);
    // The page of an ended run that never gets an answer was copied without its folder.
    if (news.status === "running" || isAnswered) setTimeout(poll, news.status === "running" && age <= lostAfter ? RUNNING_PAUSE : ENDED_PAUSE);
  }

  setTimeout(poll, first.status === "running" ? 0 : ENDED_PAUSE);
};

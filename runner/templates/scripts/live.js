// Follows a running run. Its recorder keeps rewriting a script that calls `runner.update`.
runner.follow = (first) => {
  const QUIET_SECONDS = 20;
  const pulse = document.getElementById("pulse");
  let news = first;
  // Once news has come, its age is counted on this machine's clock, which may differ from the run's.
  let heard = Math.min(Date.now(), first.written * 1000);

  runner.update = (update) => {
    if (update.written <= news.written) return;
    [news, heard] = [update, Date.now()];
    runner.morph(document.getElementById("page"), update.body);
    document.title = document.title.replace(/\w+$/, update.status);
  };

  function showAge(age) {
    const ago = runner.scales.speller("seconds")(Math.round(age));
    const isLost = age > news.lostAfter;
    pulse.hidden = news.status !== "running";
    pulse.className = age > QUIET_SECONDS ? "quiet" : "";
    pulse.textContent = isLost ? `This run has gone quiet for good: last heard from ${ago} ago` : `Live, last heard from ${ago} ago`;
    if (isLost && !pulse.hidden) {
      document.title = document.title.replace(/\w+$/, "lost");
      for (const each of document.querySelectorAll(".running")) each.classList.replace("running", "lost");
      for (const each of document.querySelectorAll(".status.lost")) each.textContent = "lost";
      for (const each of document.querySelectorAll("[data-lost]")) each.textContent = each.dataset.lost;
    }
  }

  async function poll() {
    await runner.load(`${first.source}?${Date.now()}`);
    const age = (Date.now() - heard) / 1000;
    showAge(age);
    if (news.status === "running") setTimeout(poll, age > news.lostAfter ? 15000 : 1000);
  }

  poll();
};

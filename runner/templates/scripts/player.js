// Plays timelines on one step axis. A frame is loaded only when it is about to be shown.
runner.widgets.player = (host) => {
  const { element } = runner;
  const FRAMES_A_SECOND = 10;
  let [tracks, stops, position, timer] = [[], [], -1, null];

  const pictures = element("div", { className: "tracks" });
  const toggle = element("button", { type: "button", onclick: () => (timer === null ? play() : pause()) }, "Play");
  const slider = element("input", { type: "range", min: 0, max: 0, ariaLabel: "Timeline" });
  const counter = element("output");
  const speeds = [0.25, 0.5, 1, 2, 4].map((value) => element("option", { value, selected: value === 1 }, `${value}×`));
  const speed = element("select", { ariaLabel: "Speed" }, ...speeds);
  host.append(pictures, element("div", { className: "controls" }, toggle, slider, counter, speed));
  host.tabIndex = 0;

  // A frame's place on the axis: the highest step so far, and how many frames before it share that.
  function places(frames) {
    let last = [-Infinity, 0];
    return frames.map(([step]) => (last = step > last[0] ? [step, 0] : [last[0], last[1] + 1]));
  }
  const compare = (one, other) => one[0] - other[0] || one[1] - other[1];

  // The index of the last of these places that is not after `place`, or -1.
  function latest(sorted, place) {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (compare(sorted[middle], place) <= 0) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  function show(index) {
    if (!stops.length) return;
    position = Math.min(Math.max(index, 0), stops.length - 1);
    for (const track of tracks) {
      const found = latest(track.places, stops[position]);
      const [, address, caption] = track.frames[Math.max(found, 0)];
      if (track.image.getAttribute("src") !== address) track.image.src = address;
      track.image.classList.toggle("waiting", found < 0);
      track.image.alt = track.caption.textContent = caption;
    }
    slider.value = position;
    slider.ariaValueText = `step ${stops[position][0]}`;
    counter.textContent = `${position + 1} / ${stops.length}`;
    runner.playerStep = stops[position][0];
    document.dispatchEvent(new CustomEvent("player-step", { detail: runner.playerStep }));
  }

  function play() {
    const isLast = () => position === stops.length - 1;
    const advance = () => {
      // On a slow connection, wait for the picture rather than skip it.
      if (tracks.every((track) => track.image.complete)) show(isLast() ? 0 : position + 1);
      timer = setTimeout(advance, ((isLast() ? 8 : 1) * 1000) / FRAMES_A_SECOND / speed.value);
    };
    toggle.textContent = "Pause";
    advance();
  }

  function pause() {
    clearTimeout(timer);
    [timer, toggle.textContent] = [null, "Play"];
  }

  function seek(index) {
    pause();
    show(index);
  }

  slider.oninput = () => seek(Number(slider.value));
  host.onkeydown = (event) => {
    const target = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: stops.length }[event.key];
    if (event.key === " " && [host, slider].includes(event.target)) toggle.click();
    else if (target !== undefined && event.target !== speed) seek(target);
    else return;
    event.preventDefault();
  };

  function setTracks(newer) {
    // Someone who was at the newest frame stays with the newest. Anyone else stays where they were.
    const place = timer !== null || position < stops.length - 1 ? stops[position] : null;
    const known = new Map(tracks.map((track) => [track.name, track]));
    tracks = newer.map((track) => {
      const { image, caption } = known.get(track.name) ?? { image: element("img"), caption: element("span") };
      image.style.aspectRatio = `${track.width} / ${track.height}`;
      image.style.imageRendering = Math.max(track.width, track.height) <= 160 ? "pixelated" : "";
      return { ...track, image, caption, places: places(track.frames) };
    });
    const figure = (track) => element("figure", {}, track.image, element("figcaption", {}, element("b", {}, track.name), track.caption));
    pictures.replaceChildren(...tracks.map(figure));
    stops = tracks.flatMap((track) => track.places).sort(compare);
    stops = stops.filter((stop, index) => !index || compare(stop, stops[index - 1]));
    slider.max = stops.length - 1;
    show(place ? latest(stops, place) : stops.length - 1);
  }

  return {
    update(data) {
      runner.frames = setTracks;
      if (data.source) runner.load(data.source);
      else setTracks(data.tracks);
    },
  };
};

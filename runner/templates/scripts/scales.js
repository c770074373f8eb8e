// Axes and their numbers.
runner.scales = (() => {
  function number(value) {
    if (value === null) return "not finite";
    const size = Math.abs(value);
    if (size !== 0 && (size < 1e-3 || size >= 1e9)) return Number(value.toPrecision(4)).toExponential();
    return value.toLocaleString("en", size >= 1e4 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 5 });
  }

  function withUnit(value, units, base) {
    const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(value || 1) / Math.log(base))));
    return `${Number((value / base ** power).toPrecision(3))} ${units[power]}`;
  }

  const spellings = {
    bytes: (value) => withUnit(value, ["B", "kB", "MB", "GB", "TB"], 1000),
    percent: (value) => `${Math.round(value)}%`,
    seconds: (value) => (value < 600 ? `${number(value)} s` : withUnit(value, ["s", "min", "h"], 60)),
  };

  function linearTicks(low, high, count) {
    const rough = high / count - low / count;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const first = Math.ceil(low / step);
    const length = Math.min(2 * count, Math.floor(high / step) - first + 1) || 0;
    return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
  }

  function logTicks(low, high, count) {
    const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
    const stride = Math.ceil((last - first) / (count + 1));
    const ticks = [];
    for (let power = first; power <= last; power += stride) {
      for (const factor of last - first > 2 ? [1] : [1, 2, 5]) ticks.push(Number(`${factor}e${power}`));
    }
    const inside = ticks.filter((tick) => tick >= low && tick <= high);
    return inside.length > 1 ? inside : linearTicks(low, high, count);
  }

  // Maps the values from `low` to `high` onto the pixels from `start` to `end`.
  function scale(low, high, start, end, isLog = false) {
    if (!(low < high)) {
      const middle = Number.isFinite(low) ? low : 1;
      const room = Math.abs(middle) / 10 || 1;
      [low, high] = [middle - room, middle + room];
    }
    // Halved, so that the span of the largest numbers doesn't overflow.
    const warp = isLog ? Math.log10 : (value) => value / 2;
    const [from, span] = [warp(low), warp(high) - warp(low)];
    return {
      low,
      high,
      at: (value) => start + ((warp(value) - from) / span) * (end - start),
      valueAt: (pixel) => low + ((pixel - start) / (end - start)) * (high - low),
      ticks: (count) => (isLog ? logTicks : linearTicks)(low, high, count),
    };
  }

  return { scale, speller: (unit) => (value) => (value !== null && spellings[unit] || number)(value) };
})();

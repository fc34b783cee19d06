// Tells what was measured under the pointer. readings.cpp packs what this unpacks.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

function lengthInWords(metres, digits = 3) {
  const size = Math.abs(metres);
  const [shown, unit] = size < 0.9995 ? [1000 * size, "mm"] : [size, "m"];
  const decimals = Math.min(Math.max(digits - 1 - Math.floor(Math.log10(shown)), 0), unit === "m" || shown < 1 ? 2 : 1);
  return `${shown.toFixed(decimals)} ${unit}`;
}

function regionInWords(number) {
  const name = document.querySelector(`#regions [data-region="${number}"] span`)?.textContent;
  return name ? `${name} (region ${number})` : `Region ${number}`;
}

// Returns the function that gives the lines of the k-th reading, or none if no point is there.
function readingsOf({ packed, stride }) {
  const shorts = new Int16Array(bytesOf(packed).buffer);
  const [notKnown, beforeFirstRegion, nothing] = [-32768, 15, 255];
  const metres = (steps, perDoubling) => 1e-6 * (2 ** (Math.abs(steps) / perDoubling) - 1);
  const statuses = ["No change found", "Changed", "Not covered by the current scan", "No clear surface", "Left out", "Plants"];
  if (data.along) statuses[2] = "Not seen in the chosen direction";
  return (k) => {
    const [value, both] = [shorts[stride * k], shorts[stride * k + 1]];
    const [level, tag] = [both & 255, (both >> 8) & 255];
    if (tag === nothing) return [];
    const amount = value === notKnown ? "Not measured" : (value < 0 ? "-" : "+") + lengthInWords(metres(value, 1024));
    if (!data.measured) return [value === notKnown ? statuses[2] : `Gap of ${amount}`];
    const region = tag - beforeFirstRegion;
    const lines = [amount, region > 0 ? regionInWords(region) : statuses[tag]];
    if (data.struck.includes(region)) lines[1] += ", struck out in review";
    const motion = stride > 2 ? shorts[stride * k + 2] : notKnown;
    if (motion !== notKnown) lines.push(`Moved ${lengthInWords(metres(motion, 1024))} in all`);
    if (value !== notKnown && level > 0) lines.push(`Level of detection about ${lengthInWords(metres(level, 10), 2)}`);
    return lines;
  };
}

const tip = Object.assign(document.createElement("div"), { className: "reading" });
tip.setAttribute("role", "status");

// Above the pointer, where no finger covers it, and within the figure.
function showReading(figure, event, lines) {
  if (lines.length === 0) return tip.remove();
  tip.textContent = lines.join("\n");
  tip.style.left = 0;
  figure.append(tip);
  const box = figure.getBoundingClientRect();
  const [x, y] = [event.clientX - box.left, event.clientY - box.top];
  const above = y - 22 - tip.offsetHeight;
  tip.style.left = `${Math.max(Math.min(x - tip.offsetWidth / 2, box.width - tip.offsetWidth), 0)}px`;
  tip.style.top = `${above >= 0 && box.top + above >= 0 ? above : y + 26}px`;
}

// A finger leaves as soon as it is lifted, and its reading must outlast that.
function hideReading(event) {
  if (event.pointerType !== "touch") tip.remove();
}
document.addEventListener("pointerdown", () => tip.remove(), true);

const mapReadings = data.maps.map(readingsOf);
for (const figure of document.querySelectorAll("[data-readings]")) {
  const map = data.maps[figure.dataset.readings];
  for (const frame of figure.querySelectorAll(".frame")) {
    const [first, columns, rows] = frame.dataset.cells.split(" ").map(Number);
    frame.onpointermove = frame.onpointerdown = (event) => {
      const box = frame.getBoundingClientRect();
      const cell = [first + columns * (event.clientX - box.left) / box.width, rows * (event.clientY - box.top) / box.height];
      const block = (axis, count) => Math.min(Math.max(Math.floor(cell[axis] / map.pitch), 0), count - 1);
      const lines = mapReadings[figure.dataset.readings](block(1, map.rows) * map.columns + block(0, map.columns));
      const place = map.rulers.map(({ name, start, step }, axis) => `${name} ${(start + step * cell[axis]).toFixed(map.decimals)}`);
      showReading(figure, event, [...(lines.length > 0 ? lines : ["Not scanned, or left out"]), place.join(", ")]);
    };
    frame.onpointerleave = hideReading;
  }
}

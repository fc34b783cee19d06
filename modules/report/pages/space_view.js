// Draws the points into a plain canvas with a depth buffer of its own, so that it needs no graphics card and prints.
// Places are in the steps of space_view.cpp, and spots are (right, down, towards the viewer) in the canvas' pixels.
const space = data.space;
const bytes = bytesOf(space.dots);
const shorts = new Int16Array(bytes.buffer); // Per dot: x, y, z, and a byte each for its colour and its size.
const count = bytes.length / 8;
const dotReadings = readingsOf(space.readings);
const spacings = Array.from({ length: 256 }, (_, size) => 2 ** (size / 8));
// A dot where the scan is sparse stands for much, but must not become a blot.
const widest = 3 * spacings[Uint8Array.from({ length: count }, (_, dot) => bytes[8 * dot + 7]).sort()[count >> 1]];
const figure = document.getElementById("space");
const canvas = figure.querySelector("canvas");
const context = canvas.getContext("2d");
// Per pixel: how near it is, and which dot it shows.
let width, height, image, depths, shown;
// The canvas' pixels in one of the page's.
let sharpness;
let view;

const placeOf = (dot) => [shorts[4 * dot], shorts[4 * dot + 1], shorts[4 * dot + 2]];
const dotProduct = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The directions of a spot's three coordinates.
function axes() {
  const [sinYaw, cosYaw, sinPitch, cosPitch] = [Math.sin(view.yaw), Math.cos(view.yaw), Math.sin(view.pitch), Math.cos(view.pitch)];
  return [[-sinYaw, cosYaw, 0], [cosYaw * sinPitch, sinYaw * sinPitch, -cosPitch], [cosYaw * cosPitch, sinYaw * cosPitch, sinPitch]];
}

function spotOf(place) {
  return axes().map((axis, k) => [view.left, view.top, 0][k] + view.zoom * dotProduct(axis, place));
}

function shift(right, down) {
  view.left += right;
  view.top += down;
}

function bring(place, [x, y]) {
  const spot = spotOf(place);
  shift(x - spot[0], y - spot[1]);
}

function lookFrom([x, y, z]) {
  return { yaw: Math.hypot(x, y) < 0.2 ? -Math.PI / 2 : Math.atan2(y, x), pitch: Math.asin(clamp(z, -1, 1)), zoom: 1, left: 0, top: 0 };
}

// A little to the side of the map's direction, so that depth shows, and as close as shows nearly everything.
function showWhole() {
  view = lookFrom(space.towards);
  Object.assign(view, { yaw: view.yaw + 0.35, pitch: clamp(view.pitch, 0.3, 0.8) });
  const sample = [];
  for (let dot = 0; dot < count; dot += Math.ceil(count / 4000)) sample.push(spotOf(placeOf(dot)));
  const [across, down] = [0, 1].map((axis) => {
    const sorted = Float32Array.from(sample, (spot) => spot[axis]).sort();
    const strays = Math.floor(sorted.length / 500);
    return [sorted[strays], sorted[sorted.length - 1 - strays]];
  });
  view.zoom = 0.86 * Math.min(width / (across[1] - across[0] + 1), height / (down[1] - down[0] + 1));
  shift((width - view.zoom * (across[0] + across[1])) / 2, (height - view.zoom * (down[0] + down[1])) / 2);
}

// Face-on, and without what would hide it: the far wall of a tunnel, or the ground below a bridge.
function showRegion(region) {
  view = { ...lookFrom(region.facing), region, cutAway: new Uint8Array(count) };
  for (let dot = 0; dot < count; dot++) {
    const step = placeOf(dot).map((part, k) => part - region.place[k]);
    const before = dotProduct(step, region.facing);
    view.cutAway[dot] = before > region.depth && dotProduct(step, step) - before ** 2 < (2.5 * region.radius) ** 2;
  }
  view.zoom = 0.4 * Math.min(width, height) / region.radius;
  bring(region.place, [width / 2, height / 2]);
}

function drawDots() {
  depths.fill(-Infinity);
  shown.fill(-1);
  const [[rx, ry], [dx, dy, dz], [tx, ty, tz]] = axes().map((axis) => axis.map((part) => part * view.zoom));
  const { left, top, zoom, cutAway } = view;
  for (let dot = 0; dot < count; dot++) {
    if (cutAway && cutAway[dot]) continue;
    const x = shorts[4 * dot], y = shorts[4 * dot + 1], z = shorts[4 * dot + 2];
    const across = left + rx * x + ry * y, down = top + dx * x + dy * y + dz * z, near = tx * x + ty * y + tz * z;
    const reach = Math.min(Math.max(1.25 * Math.min(spacings[bytes[8 * dot + 7]], widest) * zoom, 0.8), 30 * sharpness);
    const first = Math.max(Math.round(across - reach), 0), end = Math.min(Math.round(across + reach), width);
    const bottom = Math.min(Math.round(down + reach), height);
    // As a dome, so that each pixel shows the dot that is nearest to it and no coarse dot hides fine ones.
    const fall = 1.5 / reach;
    for (let row = Math.max(Math.round(down - reach), 0); row < bottom && first < end; row++) {
      for (let column = first, pixel = row * width + first; column < end; column++, pixel++) {
        const squared = (column + 0.5 - across) ** 2 + (row + 0.5 - down) ** 2;
        if (squared > reach * reach || near - fall * squared <= depths[pixel]) continue;
        depths[pixel] = near - fall * squared;
        shown[pixel] = dot;
      }
    }
  }
  // The domes are no shape of the surface.
  for (let pixel = 0; pixel < shown.length; pixel++) {
    const at = 4 * shown[pixel];
    if (at >= 0) depths[pixel] = tx * shorts[at] + ty * shorts[at + 1] + tz * shorts[at + 2];
  }
}

// A pixel is the darker, the further it lies behind its surroundings. That shows shape without normals.
function shade() {
  const reach = Math.round(4 * sharpness);
  const behind = (pixel, other) => Math.min(Math.max((depths[other] ?? -Infinity) - depths[pixel], 0), 7 * reach);
  image.data.fill(255);
  for (let pixel = 0; pixel < shown.length; pixel++) {
    if (shown[pixel] < 0) continue;
    const hidden = behind(pixel, pixel - reach) + behind(pixel, pixel + reach) +
      behind(pixel, pixel - reach * width) + behind(pixel, pixel + reach * width);
    const light = Math.max(1 - hidden / (17 * reach), 0.5);
    const colour = space.palette[bytes[8 * shown[pixel] + 6]];
    for (let channel = 0; channel < 3; channel++) image.data[4 * pixel + channel] = colour[channel] * light;
  }
  context.putImageData(image, 0, 0);
}

// What follows is drawn in the page's pixels.
function write(text, x, y, textAlign = "center") {
  Object.assign(context, { font: "bold 14px sans-serif", textAlign, textBaseline: "middle" });
  Object.assign(context, { strokeStyle: "white", lineWidth: 4, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function stroke(path) {
  for (const [strokeStyle, lineWidth] of [["white", 4], ["black", 1.5]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.stroke(new Path2D(path));
  }
}

function drawNumbers(right, bottom) {
  const taken = [];
  for (const region of view.region ? [view.region, ...space.regions] : space.regions.slice(0, right / 30)) {
    const [x, centre] = spotOf(region.place).map((part) => part / sharpness);
    // Above a small region, which it would otherwise hide.
    const radius = region.radius * view.zoom / sharpness;
    const y = centre - (radius < 25 ? radius + 9 : 0);
    const isCut = x < 14 || x > right - 14 || y < 10 || y > bottom - 10;
    if (isCut || taken.some((other) => Math.abs(other[0] - x) < 26 && Math.abs(other[1] - y) < 17)) continue;
    taken.push([x, y]);
    write(region.number, x, y);
  }
}

function drawAxes(bottom) {
  const [across, down] = axes();
  for (let k = 0; k < 3; k++) {
    if (Math.hypot(across[k], down[k]) < 0.3) continue;
    stroke(`M46 ${bottom - 46}l${28 * across[k]} ${28 * down[k]}`);
    write("xyz"[k], 46 + 37 * across[k], bottom - 46 + 37 * down[k]);
  }
}

// The projection is parallel, so that one bar holds for all depths.
function drawScale(right, bottom) {
  const perPixel = space.metres * sharpness / view.zoom;
  const power = 10 ** Math.floor(Math.log10(45 * perPixel));
  const metres = power * [1, 2, 5, 10].find((factor) => factor * power >= 45 * perPixel);
  stroke(`M${right - 12} ${bottom - 18}v6h${-metres / perPixel}v-6`);
  const label = metres < 1 ? `${+(1000 * metres).toPrecision(1)} mm` : `${metres} m`;
  write(label, right - 18 - metres / perPixel, bottom - 15, "right");
  canvas.setAttribute("aria-description", `${Math.round(metres / perPixel)} pixels are ${label}`);
}

let pending = false;
function draw() {
  pending = false;
  drawDots();
  shade();
  context.setTransform(sharpness, 0, 0, sharpness, 0, 0);
  const [right, bottom] = [width / sharpness, height / sharpness];
  drawNumbers(right, bottom);
  drawAxes(bottom);
  drawScale(right, bottom);
}

function change(event, action) {
  event.preventDefault();
  action();
  tip.remove();
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

function fitCanvas() {
  const shownWidth = Math.max(figure.clientWidth, 200);
  const ratio = clamp(Math.min(devicePixelRatio, 1350 / shownWidth), 1.5, 2);
  if (Math.round(shownWidth * ratio) === width) return;
  sharpness = ratio;
  [width, height] = [1, shownWidth < 640 ? 0.95 : 0.58].map((share) => Math.round(share * shownWidth * sharpness));
  Object.assign(canvas, { width, height });
  [image, depths, shown] = [context.createImageData(width, height), new Float32Array(width * height), new Int32Array(width * height)];
  view?.region ? showRegion(view.region) : showWhole();
  draw();
}

function pixelOf(event) {
  const box = canvas.getBoundingClientRect();
  return [(event.clientX - box.left) * width / box.width, (event.clientY - box.top) * height / box.height];
}

// The dot that shows nearest to a pixel, within that many of the page's, or -1.
function dotNear([x, y], reach) {
  if (pending) draw();
  let [best, least] = [-1, (reach * sharpness) ** 2];
  const span = (middle, size) => [Math.max(Math.floor(middle - reach * sharpness), 0), Math.min(middle + reach * sharpness, size)];
  for (let [row, bottom] = span(y, height); row < bottom; row++) {
    for (let [column, end] = span(x, width); column < end; column++) {
      const squared = (column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2;
      if (squared < least && shown[row * width + column] >= 0) [best, least] = [shown[row * width + column], squared];
    }
  }
  return best;
}

function pivotNear(pixel) {
  const dot = dotNear(pixel, width);
  return dot < 0 ? [0, 0, 0] : placeOf(dot);
}

function turnAbout(place, right, down) {
  const spot = spotOf(place);
  view.yaw -= right;
  view.pitch = clamp(view.pitch + down, -Math.PI / 2, Math.PI / 2);
  bring(place, spot);
}

function zoomAbout([x, y], wanted) {
  // From the whole site as a speck, to single steps.
  const factor = clamp(wanted * view.zoom, 1e-3, 50) / view.zoom;
  view.zoom *= factor;
  shift((factor - 1) * (view.left - x), (factor - 1) * (view.top - y));
}

function readAt(event) {
  const dot = dotNear(pixelOf(event), event.pointerType === "touch" ? 12 : 4);
  if (dot < 0) return tip.remove();
  const place = space.coordinates.map(({ start, factors, decimals }, k) =>
    `${"xyz"[k]} ${(start + dotProduct(factors, placeOf(dot))).toFixed(decimals)}`);
  const lines = dotReadings(dot);
  showReading(figure, event, [...(lines.length > 0 ? lines : ["Current scan"]), place.join(", ")]);
}

// Where each finger or button that is down was last seen, and the place that the first took hold of.
const grips = new Map();
let pivot;
let isTap;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  grips.set(event.pointerId, pixelOf(event));
  pivot = pivotNear(pixelOf(event));
  isTap = grips.size === 1;
};
canvas.onpointermove = (event) => {
  const [from, to] = [grips.get(event.pointerId), pixelOf(event)];
  if (!from) return readAt(event);
  const [right, down] = [to[0] - from[0], to[1] - from[1]];
  if (isTap && Math.hypot(right, down) < 5 * sharpness) return;
  isTap = false;
  grips.set(event.pointerId, to);
  const other = [...grips].find(([id]) => id !== event.pointerId)?.[1];
  change(event, () => {
    if (other) {
      const apart = ([x, y]) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
      zoomAbout([(from[0] + other[0]) / 2, (from[1] + other[1]) / 2], apart(to) / apart(from));
      shift(right / 2, down / 2);
    } else if (event.shiftKey || event.buttons === 4) {
      shift(right, down);
    } else {
      turnAbout(pivot, right / sharpness / 165, down / sharpness / 165);
    }
  });
};
canvas.onpointerup = canvas.onpointercancel = (event) => {
  grips.delete(event.pointerId);
  if (isTap) readAt(event);
};
canvas.onpointerleave = hideReading;
// Until the view is asked for, the wheel goes on scrolling the page.
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && document.activeElement !== canvas) return;
  const pixels = event.deltaY * (event.deltaMode === 0 ? 1 : 30);
  change(event, () => zoomAbout(pixelOf(event), Math.exp(-clamp(pixels, -40, 40) / 180)));
}, { passive: false });

const middle = () => [width / 2, height / 2];
const actions = {
  ArrowLeft: () => turnAbout(pivotNear(middle()), -0.15, 0),
  ArrowRight: () => turnAbout(pivotNear(middle()), 0.15, 0),
  ArrowUp: () => turnAbout(pivotNear(middle()), 0, -0.15),
  ArrowDown: () => turnAbout(pivotNear(middle()), 0, 0.15),
  "+": () => zoomAbout(middle(), 1.4),
  "-": () => zoomAbout(middle(), 1 / 1.4),
};
canvas.onkeydown = (event) => void (actions[event.key] && !event.ctrlKey && change(event, actions[event.key]));
canvas.ondblclick = (event) => change(event, showWhole);
for (const [id, action] of [["zoom-in", actions["+"]], ["zoom-out", actions["-"]], ["whole", showWhole]]) {
  document.getElementById(id).onclick = (event) => change(event, action);
}
for (const region of space.regions) {
  document.querySelector(`#regions [data-region="${region.number}"] button`).onclick = (event) => {
    change(event, () => showRegion(region));
    figure.scrollIntoView({ block: "center" });
  };
}
addEventListener("resize", fitCanvas);
fitCanvas();

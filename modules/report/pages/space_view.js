// Draws the points into a plain canvas with a depth buffer of its own, so that it needs no graphics card and prints.
"use strict";
const data = JSON.parse(document.getElementById("space-data").textContent);
const bytes = Uint8Array.from(atob(data.dots), (letter) => letter.charCodeAt(0));
const shorts = new Int16Array(bytes.buffer); // Per dot: x, y, z, and a byte each for its colour and its size.
const count = bytes.length / 8;
const canvas = document.querySelector("#space canvas");
const { width, height } = canvas;
const context = canvas.getContext("2d");
const image = context.createImageData(width, height);
const depths = new Float32Array(width * height);
const codes = new Uint8Array(width * height);
const spacings = Array.from({ length: 256 }, (_, size) => 2 ** (size / 8));
let view;

// Returns the function that takes a place to (right, down, towards the viewer), in pixels.
function camera() {
  const [sinYaw, cosYaw] = [Math.sin(view.yaw), Math.cos(view.yaw)];
  const [sinPitch, cosPitch] = [Math.sin(view.pitch), Math.cos(view.pitch)];
  const spot = [0, 0, 0];
  return (x, y, z) => {
    const ahead = x * cosYaw + y * sinYaw;
    spot[0] = view.left + view.zoom * (y * cosYaw - x * sinYaw);
    spot[1] = view.top - view.zoom * (z * cosPitch - ahead * sinPitch);
    spot[2] = view.zoom * (ahead * cosPitch + z * sinPitch);
    return spot;
  };
}

// A little to the side of the map's direction, so that depth shows, and as close as shows nearly everything.
function reset() {
  const [x, y, z] = data.towards;
  const yaw = Math.hypot(x, y) < 0.01 ? -Math.PI / 2 : Math.atan2(y, x);
  view = { yaw: yaw + 0.35, pitch: Math.min(Math.max(Math.asin(z), 0.3), 0.8), zoom: 1, left: 0, top: 0 };
  const project = camera();
  const sample = [];
  for (let i = 0; i < count; i += Math.ceil(count / 4000)) {
    sample.push([...project(shorts[4 * i], shorts[4 * i + 1], shorts[4 * i + 2])]);
  }
  const [across, down] = [0, 1].map((axis) => {
    const sorted = Float32Array.from(sample, (spot) => spot[axis]).sort();
    const strays = Math.floor(sorted.length / 500);
    return [sorted[strays], sorted[sorted.length - 1 - strays]];
  });
  view.zoom = 0.86 * Math.min(width / (across[1] - across[0] + 1), height / (down[1] - down[0] + 1));
  view.left = (width - view.zoom * (across[0] + across[1])) / 2;
  view.top = (height - view.zoom * (down[0] + down[1])) / 2;
}

function drawDots(project) {
  depths.fill(-Infinity);
  for (let i = 0; i < count; i++) {
    const spot = project(shorts[4 * i], shorts[4 * i + 1], shorts[4 * i + 2]);
    const half = Math.min(Math.max(1.1 * spacings[bytes[8 * i + 7]] * view.zoom, 0.6), 9);
    const [left, right] = [Math.max(Math.round(spot[0] - half), 0), Math.min(Math.round(spot[0] + half), width)];
    const bottom = Math.min(Math.round(spot[1] + half), height);
    for (let row = Math.max(Math.round(spot[1] - half), 0); row < bottom; row++) {
      for (let pixel = row * width + left; pixel < row * width + right; pixel++) {
        if (spot[2] <= depths[pixel]) continue;
        depths[pixel] = spot[2];
        codes[pixel] = bytes[8 * i + 6];
      }
    }
  }
}

// A pixel is the darker, the further it lies behind its surroundings. That shows shape without normals.
function shade() {
  const reach = 6;
  const behind = (pixel, other) => Math.min(Math.max((depths[other] || -Infinity) - depths[pixel], 0), 40);
  image.data.fill(255);
  for (let pixel = 0; pixel < depths.length; pixel++) {
    if (depths[pixel] === -Infinity) continue;
    const hidden = behind(pixel, pixel - reach) + behind(pixel, pixel + reach) +
      behind(pixel, pixel - reach * width) + behind(pixel, pixel + reach * width);
    const light = Math.max(1 - hidden / 90, 0.45);
    const colour = data.palette[codes[pixel]];
    for (let channel = 0; channel < 3; channel++) image.data[4 * pixel + channel] = colour[channel] * light;
  }
  context.putImageData(image, 0, 0);
}

function write(text, x, y) {
  Object.assign(context, { font: "bold 22px sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { strokeStyle: "white", lineWidth: 5, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawAxes(project) {
  [[1, 0, 0], [0, 1, 0], [0, 0, 1]].forEach((axis, k) => {
    const [x, y] = project(...axis.map((part) => part * 50 / view.zoom));
    const [right, down] = [x - view.left, y - view.top];
    Object.assign(context, { strokeStyle: "black", lineWidth: 2 });
    context.stroke(new Path2D(`M80 ${height - 80}l${right} ${down}`));
    write("xyz"[k], 80 + 1.3 * right, height - 80 + 1.3 * down);
  });
}

function draw() {
  const project = camera();
  drawDots(project);
  shade();
  data.labels.forEach((place, k) => write(k + 1, ...project(...place)));
  drawAxes(project);
}

let pending = false;
function change(event, action) {
  event.preventDefault();
  action();
  if (pending) return;
  pending = true;
  requestAnimationFrame(() => {
    pending = false;
    draw();
  });
}

function turn(right, down) {
  view.yaw -= right;
  view.pitch = Math.min(Math.max(view.pitch + down, -Math.PI / 2), Math.PI / 2);
}

function zoom(factor) {
  view.zoom *= factor;
  view.left = width / 2 + factor * (view.left - width / 2);
  view.top = height / 2 + factor * (view.top - height / 2);
}

let grip = null;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  grip = event;
};
canvas.onpointerup = canvas.onpointercancel = () => (grip = null);
canvas.onpointermove = (event) => grip && change(event, () => {
  const pixels = width / canvas.clientWidth;
  const [right, down] = [pixels * (event.clientX - grip.clientX), pixels * (event.clientY - grip.clientY)];
  grip = event;
  if (event.shiftKey) Object.assign(view, { left: view.left + right, top: view.top + down });
  else turn(right / 250, down / 250);
});
// Without Ctrl, the wheel goes on scrolling the page.
canvas.onwheel = (event) => void (event.ctrlKey && change(event, () => zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2)));
canvas.ondblclick = (event) => change(event, reset);
canvas.onkeydown = (event) => {
  const action = {
    ArrowLeft: () => turn(-0.15, 0),
    ArrowRight: () => turn(0.15, 0),
    ArrowUp: () => turn(0, -0.15),
    ArrowDown: () => turn(0, 0.15),
    "+": () => zoom(1.2),
    "-": () => zoom(1 / 1.2),
  }[event.key];
  if (action) change(event, action);
};
reset();
draw();

// Flame graphs, growing downwards. Host and GPU time overlap, so each has a graph of its own; in the GPU's, a host
// frame is as wide as the GPU time that it caused.
/* global d3, element, fill, button, listen, Board, threadName, duration, counted, percent */
/* exported drawFlames */
"use strict";

const LEAST_FRAME_WIDTH = 0.5;
const WIDEST_CHART = 1440;

// The frames of a graph, the root first and each after its parent.
class Frames {
  constructor(profile) {
    this.rowCount = profile.allRows.length;
    this.known = new Map();
    this.list = [];
    this.root = this.add();
  }

  add(parent, row, isFolded) {
    const depth = parent ? parent.depth + 1 : 0;
    this.list.push({ parent, row, id: this.list.length, depth, isFolded, calls: 0, selfNs: 0, hostNs: 0, gpuNs: 0 });
    return this.list[this.list.length - 1];
  }

  under(parent, { row, isFolded }) {
    const key = 2 * (parent.id * this.rowCount + row.index) + isFolded;
    if (!this.known.has(key)) this.known.set(key, this.add(parent, row, isFolded));
    return this.known.get(key);
  }

  finish() {
    for (const frame of this.list.slice(1).reverse()) {
      frame[frame.row.isGpu ? "gpuNs" : "hostNs"] += frame.selfNs;
      frame.parent.hostNs += frame.hostNs;
      frame.parent.gpuNs += frame.gpuNs;
      (frame.parent.children = frame.parent.children || []).push(frame);
    }
    return this.list;
  }
}

// Joins the call paths of the thread with that key, or of all.
function joinPaths(profile, nodes, threadKey) {
  const frames = new Frames(profile),
    frameOfNode = [frames.root];
  for (const node of nodes) {
    const frame = frames.under(frameOfNode[node.parent], node);
    frameOfNode.push(frame);
    if (threadKey && node.thread.key !== threadKey) continue;
    frame.calls += node.calls;
    frame.selfNs += node.selfNs;
    frame.isSharedOut = frame.isSharedOut || node.isSharedOut;
    if (node.sourceLine) frame.sourceLines = (frame.sourceLines || new Set()).add(node.sourceLine);
  }
  return frames.finish();
}

// Puts the host frames that have self time at the top, each over its callers.
function invert(profile, upright) {
  const frames = new Frames(profile);
  frames.root.isInverted = true;
  for (const leaf of upright.filter((frame) => frame.selfNs && !frame.row.isGpu)) {
    let frame = frames.root;
    for (let caller = leaf; caller.row; caller = caller.parent) frame = frames.under(frame, caller);
    frame.selfNs += leaf.selfNs;
  }
  return frames.finish();
}

class Flame {
  // `measure` is "hostNs" or "gpuNs".
  constructor(profile, measure, title, rootLabel) {
    Object.assign(this, { profile, measure, rootLabel });
    const step = (offset) => {
      const siblings = this.current.parent ? this.childrenOf(this.current.parent) : [];
      this.moveTo(siblings[siblings.indexOf(this.current) + offset]);
    };
    this.keys = {
      ArrowUp: () => this.moveTo(this.current.parent),
      ArrowDown: () => this.moveTo(this.childrenOf(this.current)[0]),
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      Enter: () => this.choose(this.current),
      Backspace: () => this.choose(this.zoomed.parent || this.zoomed),
      Escape: () => this.choose(this.frames[0]),
    };
    this.board = new Board(title, this);
    this.status = element("span.aside");
    this.reset = button("Reset zoom", () => {
      this.keys.Escape();
      this.board.canvas.focus();
    });
    this.node = element(
      "div.card",
      {},
      element("h3", {}, title, this.status, this.reset),
      this.board.node,
      this.board.readout,
    );
    listen("search", () => this.showStatus());
  }

  show(frames) {
    this.frames = frames;
    this.sortedChildren = new Map();
    this.choose(frames[0]);
  }

  childrenOf(frame) {
    const { measure, sortedChildren } = this;
    if (!sortedChildren.has(frame))
      sortedChildren.set(
        frame,
        (frame.children || []).filter((child) => child[measure]).sort((a, b) => b[measure] - a[measure]),
      );
    return sortedChildren.get(frame);
  }

  choose(frame) {
    this.zoomed = frame;
    this.moveTo(frame);
  }

  // The zoom follows, so that the frame is wide enough to be seen.
  moveTo(frame) {
    if (!frame) return;
    if (frame.depth <= this.zoomed.depth || frame[this.measure] * this.board.width < 2 * this.zoomed[this.measure])
      this.zoomed = frame;
    this.current = frame;
    this.fitHeight();
    this.reset.disabled = !this.zoomed.parent;
    this.board.select(frame, frame.depth);
    this.showStatus();
  }

  // Leaves no empty lines for frames that are too narrow to be seen on any screen.
  fitHeight() {
    const { measure } = this,
      leastNs = (this.zoomed[measure] * LEAST_FRAME_WIDTH) / WIDEST_CHART;
    const isInSight = (frame) => frame.parent && frame[measure] && frame.parent[measure] >= leastNs;
    this.board.setLineCount(1 + d3.max(this.frames, (frame) => (isInSight(frame) ? frame.depth : 0)));
  }

  showStatus() {
    const whole = this.frames[0][this.measure];
    if (!this.profile.isSearching) return fill(this.status, duration(whole));
    const isCovered = [false];
    let matched = 0;
    for (const frame of this.frames.slice(1)) {
      isCovered.push(frame.row.isMatch || isCovered[frame.parent.id]);
      if (frame.row.isMatch && !isCovered[frame.parent.id]) matched += frame[this.measure];
    }
    return fill(this.status, `${duration(whole)}, of which ${percent(matched, whole)} is in or under a match`);
  }

  labelOf({ row, isFolded }) {
    if (!row) return this.rootLabel;
    return `${row.isGpu ? `[${row.device}] ` : ""}${row.label}${isFolded ? " (folded)" : ""}`;
  }

  describe(frame) {
    const { row } = frame,
      ns = frame[this.measure],
      share = `${duration(ns)} (${percent(ns, this.frames[0][this.measure])})`;
    const isOfGpu = this.measure === "gpuNs";
    const time = this.timeName || "recorded host time";
    if (!row) return { title: this.rootLabel, lines: [duration(ns)] };
    if (this.frames[0].isInverted) {
      const role = frame.depth > 1 ? `as a caller of ${this.labelOf(frame.parent)}` : "in its own code";
      return { title: this.labelOf(frame), lines: [`${share} of ${time}`, role] };
    }
    return {
      title: this.labelOf(frame),
      lines: [
        isOfGpu ? `${share} of GPU time${row.isGpu ? "" : " caused"}` : `${share} of ${time}`,
        !row.isGpu && (isOfGpu ? `${duration(frame.hostNs)} of host time` : `${duration(frame.selfNs)} self`),
        !isOfGpu && frame.gpuNs && `${duration(frame.gpuNs)} of GPU time caused`,
        row.kind === "sampled"
          ? "estimated from samples"
          : counted(frame.calls, row.kind === "caller" ? "GPU call" : "call"),
        frame.isSharedOut && "an estimate: its calls are shared among its callers by their samples",
        frame.isFolded && "past the limit on depth or paths, so its callers are not known",
        frame.sourceLines && [...frame.sourceLines].join(", "),
      ],
    };
  }

  paint(board) {
    const { measure, zoomed } = this,
      pixelsPerNs = board.width / (zoomed[measure] || 1);
    for (let above = zoomed.parent; above; above = above.parent)
      board.box(above, 0, board.width, above.depth, this.labelOf(above));
    for (const pending = [[zoomed, 0, board.width]]; pending.length > 0; ) {
      const [frame, left, right] = pending.pop();
      board.box(frame, left, right, frame.depth, this.labelOf(frame));
      if (frame.depth + 1 >= board.endLine) continue;
      const children = this.childrenOf(frame);
      let x = left;
      for (const [index, child] of children.entries()) {
        const width = child[measure] * pixelsPerNs;
        if (width < LEAST_FRAME_WIDTH) {
          this.paintNarrow(board, children.slice(index), x, pixelsPerNs);
          break;
        }
        pending.push([child, x, (x += width)]);
      }
    }
  }

  // Left blank, many narrow frames would look like their parent's self time. So one in each pixel stands for them.
  paintNarrow(board, frames, left, pixelsPerNs) {
    let x = left,
      painted = left;
    for (const frame of frames) {
      x += frame[this.measure] * pixelsPerNs;
      if (x >= painted + 1) board.box(frame, painted, (painted += 1), frame.depth, "");
    }
  }
}

const threadOption = (profile, thread) =>
  element(
    "option",
    { value: thread.key },
    threadName(profile, thread.process, thread.id),
    thread.users > 1 && `, with ${counted(thread.users - 1, "earlier thread")}`,
    `: ${duration(thread.timeNs)}`,
  );

// `options` maps each value to its text.
const choice = (label, options, onchange) =>
  element(
    "select",
    { "aria-label": label, onchange },
    Object.entries(options).map(([value, text]) => element("option", { value }, text)),
  );

function drawFlames(profile, parent) {
  const { sampled } = profile,
    whole = sampled ? sampled.trees.wall : profile,
    [root] = joinPaths(profile, whole.nodes);
  const host = root.hostNs && new Flame(profile, "hostNs", "Host time", "All host time"),
    gpu = root.gpuNs && new Flame(profile, "gpuNs", "GPU time, under the host frames that caused it", "All GPU time");
  if (!host && !gpu) return false;
  const threads = choice("Thread", {}, show),
    time = choice("Time", { cpu: "CPU time", wall: "Wall time" }, show),
    direction = choice("Direction", { upright: "Callers first", inverted: "Inverted" }, show);
  time.value = sampled ? sampled.time : "wall";

  function show() {
    showThread(threads.value);
  }

  function showThread(wanted) {
    const tree = sampled ? sampled.trees[time.value] : profile,
      key = tree.threads.some((thread) => thread.key === wanted) ? wanted : "";
    const longestFirst = [...tree.threads].sort((a, b) => b.timeNs - a.timeNs);
    fill(
      threads,
      element("option", { value: "" }, "All threads"),
      longestFirst.map((thread) => threadOption(profile, thread)),
    ).value = key;
    const frames = joinPaths(profile, tree.nodes, key);
    if (host && sampled) {
      host.timeName = time.value === "cpu" ? "CPU time" : "wall time";
      host.rootLabel = `All ${host.timeName}`;
    }
    if (host) host.show(direction.value === "inverted" ? invert(profile, frames) : frames);
    if (gpu) gpu.show(frames);
  }

  fill(
    parent,
    element(
      "header",
      {},
      element("h2", {}, "Flame graph"),
      element("p.hint", {}, "Click to zoom. Keys: arrows move, Enter zooms in, Backspace out, Esc resets."),
      sampled && [time, direction],
      whole.threads.length > 1 && threads,
    ),
    [host, gpu].map((flame) => flame && flame.node),
  );
  // Idle threads would fill the graph of a program that mostly waited.
  const mains = whole.threads.filter((thread) => thread.id === thread.process.pid);
  showThread(sampled && sampled.waits_lead && !gpu && mains.length === 1 ? mains[0].key : "");
  return true;
}

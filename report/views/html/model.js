// The profile that html.c wrote into the page.
/* global d3, visible, argumentsText, readSamples */
/* exported readProfile, searchProfile, processName, threadName */
"use strict";

// The longest rows of the host get cool hues and those of GPUs warm ones, and keep them in every chart.
const HUES = { host: [255, 175, 305, 140, 215, 280], gpu: [55, 15, 92, 345, 35, 112] };
const SECTION_TITLES = {
  host: "Host",
  gpu: "GPU",
  detached: "Ranges and marks outside the tree, which may overlap",
  callers: "Callers of the GPU, from native stacks",
};

function paintRows(sections, place) {
  const rows = sections.filter((section) => section.place === place).flatMap((section) => section.rows);
  rows
    .sort((a, b) => b.self_ns - a.self_ns)
    .slice(0, HUES[place].length)
    .forEach((row, rank) => {
      row.paint = { "--hue": HUES[place][rank], "--chroma": 0.12 };
    });
}

function readSection({ place, device, rows: indexes, share_note: shareNote }, allRows) {
  const rows = indexes.map((index) => allRows[index]);
  const hasShares = place === "host" || place === "gpu";
  const section = { place, device, rows, hasShares, shareNote, timeNs: d3.sum(rows, (row) => row.self_ns) };
  section.title = hasShares ? `${SECTION_TITLES[place]} (${device})` : SECTION_TITLES[place];
  for (const row of rows) {
    row.section = section;
    row.isGpu = place === "gpu";
    row.label = visible(row.name) || "(unnamed)";
    row.paint = row.isGpu ? { "--hue": 60, "--chroma": 0.04 } : { "--hue": 250, "--chroma": 0.02 };
    row.isMatch = true;
  }
  return section;
}

const describedThread = (process, id) => (process.threads || []).find((thread) => thread.thread === id) || {};

// A thread that made no exact call is known only to the sampler.
function listSampledThreads({ processes, sampled }) {
  for (const thread of sampled ? sampled.threads : []) {
    const process = processes[thread.process];
    if (!describedThread(process, thread.thread).threads) (process.threads = process.threads || []).push(thread);
  }
}

function readTree({ nodes: stored, sourceLines }, rows, processes) {
  const threads = new Map();
  const threadOf = (process, id) => {
    const key = `${process}/${id}`;
    if (!threads.has(key)) {
      // The tree of a thread that has ended is used by a later one.
      const users = describedThread(processes[process], id).threads || 1;
      threads.set(key, { key, process: processes[process], id, users, timeNs: 0 });
    }
    return threads.get(key);
  };
  const nodes = stored.map(([parent, row, process, thread, calls, selfNs, flags], index) => ({
    parent,
    row: rows[row],
    thread: threadOf(process, thread),
    calls,
    selfNs,
    isFolded: flags & 1,
    isSharedOut: flags & 2,
    sourceLine: sourceLines[index + 1],
  }));
  for (const node of nodes) node.thread.timeNs += node.row.isGpu ? 0 : node.selfNs;
  return { nodes, threads: [...threads.values()] };
}

function readProfile(text) {
  const data = JSON.parse(text);
  const { functions: rows, processes } = data.report;
  rows.forEach((row, index) => (row.index = index));
  const sections = data.sections.map((section) => readSection(section, rows));
  paintRows(sections, "host");
  paintRows(sections, "gpu");
  listSampledThreads(data.report);
  const { nodes, threads } = readTree(data, rows, processes);
  const sampled = data.sampled && readSamples(data, rows, (tree, frames) => readTree(tree, frames, processes));
  const allRows = sampled ? [...rows, ...sampled.allRows] : rows;
  const events = data.events.map(([row, process, thread, stream, correlation, startNs, durationNs, isOpen]) => ({
    row: rows[row],
    process,
    thread,
    stream,
    correlation,
    startNs,
    durationNs,
    isOpen,
  }));
  const { advice, renewalSeconds } = data;
  return { ...data.report, advice, renewalSeconds, rows, allRows, sections, nodes, events, threads, sampled };
}

// Sets `isMatch` on each row: whether it holds every word of the query, in any letter case.
function searchProfile(profile, query) {
  const words = query
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => word);
  for (const row of profile.allRows) {
    row.searchText =
      row.searchText ||
      visible(
        [
          row.name,
          row.signature,
          row.object,
          row.kind,
          row.category,
          ...row.by_args.map((group) => argumentsText(group.args)),
        ].join(" "),
      ).toLowerCase();
    row.isMatch = words.every((word) => row.searchText.includes(word));
  }
  profile.isSearching = words.length > 0;
}

function processName(process) {
  return `${Number.isInteger(process.rank) ? `rank ${process.rank}, ` : ""}pid ${process.pid || "unknown"}`;
}

function threadName(profile, process, id) {
  const known = describedThread(process, id);
  const name = id ? `thread ${id}${known.name ? ` (${known.name})` : ""}` : "unknown thread";
  return profile.processes.length > 1 ? `${processName(process)}, ${name}` : name;
}

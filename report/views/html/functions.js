// The rows: a table for each section. A row opens to its histogram, its other numbers and its groups.
/* global element, fill, swatch, factList, listen, Table, histogramRange, smallHistogram, largeHistogram, duration,
   count, counted, percent, quantity, bytes, argumentsText, counterText, derivedLabel, derivedText, sampledTable */
/* exported drawFunctions, ROW_MARKS */
"use strict";

// A caller is never timed itself: its calls and total are those of the GPU calls beneath it.
const isCaller = (row) => row.kind === "caller";

// What makes a row's numbers less than exact.
const ROW_MARKS = [
  {
    sign: "+",
    applies: (row) => !isCaller(row) && row.completed + (row.estimated || 0) < row.calls,
    meaning: "Some calls did not return or were not timed; the percentiles leave those out.",
  },
  {
    sign: "*",
    applies: (row) => row.estimated || row.self_error_ns,
    meaning: "Times are estimates from spot checks; ± gives the 95% confidence interval. Counts are exact.",
  },
  {
    sign: "?",
    applies: (row) => row.approximate,
    meaning: "Timed with events, so the times include some of the launch.",
  },
  { sign: "~", applies: (row) => row.distorted, meaning: "Over a tenth of the self time is libprof's own cost." },
];

const ifTimed = (key) => (part) => (part.completed ? part[key] : undefined);
const inside = (outer, key) => (part) => (part[outer] || {})[key];
const timeColumn = (label, hint, value) => ({ label, hint, value, show: duration });
const keysIn = (parts, outer) => [...new Set(parts.flatMap((part) => Object.keys(part[outer] || {})))];

// Those that rows and groups have in common.
function measureColumns(row) {
  return [
    timeColumn(isCaller(row) ? "In GPU calls" : "Total", "With callees", (part) => part.total_ns),
    { label: isCaller(row) ? "GPU calls" : "Calls", value: (part) => part.calls, show: count },
    timeColumn("Self ±", "The 95% confidence interval of the self time", (part) => part.self_error_ns),
    timeColumn("Total ±", "The 95% confidence interval of the total", (part) => part.total_error_ns),
    timeColumn("P50", "The median call", ifTimed("p50_ns")),
    timeColumn("P99", "99 calls in 100 were no longer", ifTimed("p99_ns")),
    timeColumn("Max", "The longest call", ifTimed("max_ns")),
    timeColumn("GPU", "GPU time that it caused, outside its total", (part) => part.gpu_ns),
    timeColumn("API", "The median call that launched it", inside("api", "p50_ns")),
    timeColumn("Queue", "The median wait from its launch to its start", inside("queue", "p50_ns")),
    { label: "Bytes/s", value: (part) => part.bytes_per_second, show: (rate) => quantity(rate, "B/s") },
    { label: "FLOP/s", value: inside("roofline", "flops_per_second"), show: (rate) => quantity(rate, "FLOP/s") },
    {
      label: "Of roof",
      hint: "Of what the device can attain",
      value: inside("roofline", "percent"),
      show: (value) => percent(value),
    },
  ];
}

function counterColumns(profile, parts) {
  const derived = keysIn(parts, "derived").map((key) => ({
    label: derivedLabel(key),
    value: inside("derived", key),
    show: (value) => derivedText(key, value),
  }));
  return [
    ...derived,
    ...keysIn(parts, "counters").map((name) => {
      const metric = profile.metrics[name] || {};
      const notes = [metric.combine !== "sum" && metric.combine, metric.estimate && "estimate"].filter((note) => note);
      return {
        label: name.replace(/^(perf|rusage)::/, "") + (notes.length ? ` (${notes.join(", ")})` : ""),
        hint: `${name}, with callees`,
        value: inside("counters", name),
        show: (value) => counterText(value, metric),
      };
    }),
  ];
}

function rowFacts(row) {
  const { roofline = {} } = row;
  return factList([
    ["Name", element("code", {}, row.signature || row.label)],
    ["Kind", [row.kind, row.category].filter((word) => word).join(", ")],
    ["Object", row.object],
    [
      "Calls",
      !isCaller(row) &&
        [
          `${count(row.calls)}, of which ${count(row.completed)} completed`,
          ...["untimed", "resumed", "approximate"].filter((key) => row[key]).map((key) => `${count(row[key])} ${key}`),
        ].join(", "),
    ],
    ["Range", row.completed && row.max_ns !== undefined && `${duration(row.min_ns)} to ${duration(row.max_ns)}`],
    ["Outside the tree", row.detached_ns && duration(row.detached_ns)],
    ["libprof's cost", row.overhead_ns && `about ${duration(row.overhead_ns)} of the self time`],
    ["Bytes", row.bytes && bytes(row.bytes)],
    ["FLOPs", row.flops && quantity(row.flops, "FLOP")],
    ["Roofline", roofline.bound && `${roofline.bound} bound, at ${percent(roofline.percent)} of the attainable`],
    ["On one thread", roofline.percent_of_one_thread && `${percent(roofline.percent_of_one_thread)} of the attainable`],
    ["Over the peak", roofline.over_peak],
    ...ROW_MARKS.map((mark) => [mark.sign, mark.applies(row) && mark.meaning]),
  ]);
}

function rowDetail(profile, row) {
  const groups = [...row.by_args].sort((a, b) => b.total_ns - a.total_ns);
  const columns = [
    {
      label: "Arguments",
      isText: true,
      value: (group) => argumentsText(group.args),
      show: (text) => element("code", {}, text),
    },
    ...measureColumns(row),
    ...counterColumns(profile, groups),
  ];
  return [
    element("div.beside", {}, largeHistogram(row), rowFacts(row)),
    groups.length > 0 && new Table(`Groups of ${row.label}`, columns, groups).node,
  ];
}

function nameCell(label, row) {
  return [
    swatch(row),
    element("span.name", { title: label }, label),
    ROW_MARKS.filter((mark) => mark.applies(row)).map((mark) =>
      element("span.mark", { title: mark.meaning }, mark.sign),
    ),
    element(
      "span.aside",
      {},
      [row.object || row.kind, row.by_args.length > 1 && counted(row.by_args.length, "group")]
        .filter((text) => text)
        .join(" · "),
    ),
  ];
}

function sectionTable(profile, section) {
  const range = histogramRange(section.rows),
    self = (row) => (section.hasShares ? row.self_ns : undefined);
  const columns = [
    { label: "Name", isText: true, value: (row) => row.label, show: nameCell },
    timeColumn("Self", "Less recorded callees", self),
    { label: "Share", hint: "Of the time recorded here", value: self, show: (ns) => percent(ns, section.timeNs) },
    ...measureColumns(section.rows[0]),
    {
      label: "Durations",
      hint: `Logarithmic, from ${range.map((power) => duration(2 ** power)).join(" to ")}. Sorts by P99 over P50`,
      value: (row) => (row.p50_ns ? row.p99_ns / row.p50_ns : undefined),
      show: (_, row) => smallHistogram(row, range),
    },
    ...counterColumns(profile, section.rows),
  ];
  const table = new Table(section.title, columns, section.rows, (row) => rowDetail(profile, row));
  listen("search", () => table.filter((row) => row.isMatch));
  listen("reveal", (row) => row.section === section && table.reveal(row));
  const sums = [counted(section.rows.length, "row"), section.hasShares && duration(section.timeNs)];
  return element(
    "div.card",
    {},
    element("h3", {}, section.title, element("span.aside", {}, sums.filter((text) => text).join(" · "))),
    table.node,
    section.shareNote && element("p.hint", {}, section.shareNote),
  );
}

function drawFunctions(profile, parent) {
  return (
    profile.allRows.length > 0 &&
    fill(
      parent,
      element(
        "header",
        {},
        element("h2", {}, "Functions"),
        profile.rows.length > 0 &&
          element("p.hint", {}, "Open a row for its histogram and its groups of arguments. A heading sorts."),
      ),
      profile.sections.map((section) => sectionTable(profile, section)),
      profile.sampled && sampledTable(profile.sampled),
    )
  );
}

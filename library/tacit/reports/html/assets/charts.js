// Draws each canvas from its data-chart attribute, which holds a Chart of document.py.
(() => {
  "use strict";
  const SHAPES = ["circle", "rectRot", "triangle", "rect"];
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const scaled = (share) => (share === null ? null : share * 100);
  const end = (series, side) => series.intervals.map((interval) => interval && scaled(interval[side]));
  const percentTicks = { callback: (value) => `${value}%` };
  const titled = (text) => ({ display: true, text });

  // A data set without `series` only shows an interval, and stays out of legends and tooltips.
  const marks = (series, number) => ({
    series,
    type: "line",
    label: series.name,
    data: series.values.map(scaled),
    borderColor: colour(series.colour),
    backgroundColor: colour(series.colour),
    borderWidth: series.dashed ? 1.5 : 2.5,
    borderDash: series.dashed ? [5, 5] : [],
    pointStyle: series.dashed ? "line" : SHAPES[number % SHAPES.length],
    pointRadius: series.dashed ? 0 : 5,
    clip: 8,
  });

  const band = (series) => {
    const edge = { borderWidth: 0, pointRadius: 0, pointHoverRadius: 0, order: 1 };
    return [
      { ...edge, data: end(series, 0) },
      { ...edge, data: end(series, 1), fill: "-1", backgroundColor: `${colour(series.colour)}26` },
    ];
  };

  const whisker = (series) => ({
    data: series.intervals.map((interval) => interval && interval.map(scaled)),
    backgroundColor: `${colour(series.colour)}55`,
    barThickness: 10,
    borderRadius: 5,
    borderSkipped: false,
    grouped: false,
    order: 1,
  });

  // It has no points, and only puts the markers of one name into the legend.
  const legendOf = ({ name, colour: shade }, number) => ({
    ...marks({ name, colour: shade, values: [], dashed: true }, number),
    pointRotation: 90,
    borderDash: [],
    borderWidth: 3,
  });

  const markerLines = (markers) => ({
    id: "markers",
    beforeDatasetsDraw({ ctx, scales, chartArea }) {
      ctx.save();
      ctx.lineWidth = 2;
      ctx.setLineDash([5, 5]);
      markers.forEach(({ position, colour: shade }, number) => {
        // Markers at one place stand side by side.
        const beside = markers.slice(0, number).filter((other) => other.position === position).length;
        const x = (scales.x.getPixelForValue(position - 1) + scales.x.getPixelForValue(position)) / 2 + 3 * beside;
        ctx.strokeStyle = colour(shade);
        ctx.beginPath();
        ctx.moveTo(x, chartArea.top);
        ctx.lineTo(x, chartArea.bottom);
        ctx.stroke();
      });
      ctx.restore();
    },
  });

  const KINDS = {
    trend: (chart) => ({
      type: "line",
      datasets: [
        ...chart.series.map((series, number) => ({
          ...marks(series, number),
          borderWidth: 2,
          pointRadius: chart.labels.length > 40 ? 1.5 : 3.5,
        })),
        ...chart.series.flatMap(band),
        ...[...new Map(chart.markers.map((marker) => [marker.name, marker])).values()].map(legendOf),
      ],
      unit: "%",
      scales: {
        x: { offset: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } },
        y: { suggestedMin: 0, suggestedMax: 10, ticks: { ...percentTicks, maxTicksLimit: 6 } },
      },
    }),
    curve: (chart) => ({
      type: "line",
      datasets: [...chart.series.map(marks), ...chart.series.flatMap(band)],
      unit: "%",
      scales: {
        x: { title: titled(chart.axis), grid: { display: false } },
        y: { min: 0, suggestedMax: 50, ticks: { ...percentTicks, maxTicksLimit: 6 } },
      },
    }),
    stack: (chart) => ({
      type: "bar",
      along: "y",
      datasets: chart.series.map((series) => ({
        series,
        label: series.name,
        data: series.values.map(scaled),
        backgroundColor: colour(series.colour),
        borderColor: colour("card"),
        borderWidth: { right: 1 },
        pointStyle: "rect",
      })),
      unit: "%",
      scales: {
        x: { stacked: true, min: 0, max: 100, ticks: percentTicks, title: titled(chart.axis) },
        y: { stacked: true, grid: { display: false }, ticks: { autoSkip: false } },
      },
    }),
    changes: (chart) => ({
      type: "bar",
      along: "y",
      datasets: [
        ...chart.series.map((series, number) => ({ ...marks(series, number), showLine: false, pointRadius: 6 })),
        ...chart.series.map(whisker),
      ],
      unit: "",
      scales: {
        x: {
          beginAtZero: true,
          title: titled(chart.axis),
          grid: { color: (line) => colour(line.tick?.value === 0 ? "muted" : "line") },
        },
        y: { offset: true, grid: { display: false }, ticks: { autoSkip: false } },
      },
    }),
  };

  function describe(point, unit) {
    const { series } = point.dataset;
    const shown = (share) => `${scaled(share).toFixed(1)}${unit}`;
    const interval = series.intervals[point.dataIndex];
    const range = interval ? ` (${interval.map(shown).join(" to ")})` : "";
    return `${series.name}: ${shown(series.values[point.dataIndex])}${range}`;
  }

  function draw(canvas) {
    const chart = JSON.parse(canvas.dataset.chart);
    const { type, along = "x", datasets, unit, scales } = KINDS[chart.kind](chart);
    if (along === "y") canvas.parentElement.style.height = `${8 + 2 * chart.labels.length}rem`;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type,
      data: { labels: chart.labels, datasets },
      plugins: [markerLines(chart.markers)],
      options: {
        onClick: (_, [point]) => point && chart.links[point.index] && location.assign(chart.links[point.index]),
        indexAxis: along,
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", axis: along, intersect: false },
        scales,
        plugins: {
          legend: {
            align: "end",
            onClick: null,
            labels: { usePointStyle: true, boxHeight: 8, filter: (entry) => datasets[entry.datasetIndex].series },
          },
          tooltip: {
            filter: (point) => point.dataset.series && point.raw !== null,
            callbacks: { label: (point) => describe(point, unit) },
          },
        },
      },
    });
  }

  function drawAll() {
    Chart.defaults.color = colour("muted");
    Chart.defaults.borderColor = colour("line");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.font.size = 13;
    document.querySelectorAll("canvas[data-chart]").forEach(draw);
  }

  drawAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
})();

import { init } from "echarts";
import { rounded } from "../harness/figures.ts";
import { againstFlink, type Result } from "./report.ts";

/** The chart has no background, so each colour has to stand out on white and on black. */
const COLORS = { livejoin: "#2f81f7", flink: "#c9792b", text: "#737d8c", grid: "#737d8c40" };
const WIDTH = 820;
const ROW_HEIGHT = 50;
const MARGINS = { top: 36, bottom: 50, left: 190, right: 130 };

/** An SVG of both engines' throughput, for each workload that has both. */
export function throughputChart(results: readonly Result[]): string {
  const bars = results.flatMap((result) => {
    const rates = againstFlink(result);
    return rates === undefined ? [] : [{ title: result.title, ...rates }];
  });
  if (bars.length === 0) {
    throw new Error("There is nothing to chart. Give a report that was made with --peer.");
  }

  const text = { color: COLORS.text, fontSize: 13 };
  const series = (name: string, color: string, data: [value: number, label: string][]): object => ({
    type: "bar",
    name,
    color,
    barGap: "10%",
    data: data.map(([value, formatter]) => ({
      value,
      label: { ...text, show: true, position: "right", formatter },
    })),
  });

  const height = MARGINS.top + bars.length * ROW_HEIGHT + MARGINS.bottom;
  const chart = init(null, null, { renderer: "svg", ssr: true, width: WIDTH, height });
  chart.setOption({
    animation: false,
    textStyle: { fontFamily: "sans-serif" },
    grid: MARGINS,
    legend: { top: 4, itemGap: 30, textStyle: text },
    xAxis: {
      name: "input rows a second",
      nameLocation: "middle",
      nameGap: 30,
      nameTextStyle: text,
      axisLabel: text,
      splitLine: { lineStyle: { color: COLORS.grid } },
    },
    yAxis: {
      data: bars.map(({ title }) => title),
      inverse: true,
      axisLabel: text,
      axisLine: { lineStyle: { color: COLORS.text } },
    },
    series: [
      series(
        "livejoin",
        COLORS.livejoin,
        bars.map(({ ours, ratio }) => [ours, `${rounded(ours)} (${rounded(ratio)}×)`]),
      ),
      series(
        "Flink",
        COLORS.flink,
        bars.map(({ theirs }) => [theirs, rounded(theirs)]),
      ),
    ],
  });

  const svg = chart.renderToSVGString();
  chart.dispose();
  return svg;
}

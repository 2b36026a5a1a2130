import type { Figures } from "./instruments.js";
import { margin, targets } from "./targets.js";

const layout = { width: 720, top: 44, row: 26, targetX: 330, pixelsPerDoubling: 80 };

/** Each ratio as a bar from its target, on a scale of doublings: to the right is better. */
export function chart(figures: Figures): string {
  const { width, top, row, targetX, pixelsPerDoubling } = layout;
  const shown = Object.entries(targets).filter(([name]) => name in figures);
  const bars = shown.map(([name, target], index) => {
    const value = figures[name] ?? 0;
    const length = Math.max(-2, Math.min(2.5, Math.log2(margin(value, target)))) * pixelsPerDoubling;
    const y = top + index * row;
    const box = `x="${(targetX + Math.min(0, length)).toFixed(1)}" y="${y}" width="${Math.abs(length).toFixed(1)}"`;
    return `<text x="16" y="${y + 13}">${name}</text>
<rect ${box} height="17" fill="${length >= 0 ? "#2a7f62" : "#c0492f"}"/>
<text x="${width - 16}" y="${y + 13}" text-anchor="end">${value} (${target.bound} ${target.target})</text>`;
  });
  const height = top + shown.length * row + 10;
  const ticks = [
    ["half as good", -1],
    ["target", 0],
    ["twice as good", 1],
  ] as const;
  const scale = ticks.map(([label, doublings]) => {
    const x = targetX + doublings * pixelsPerDoubling;
    return `<path d="M${x} 34V${height - 8}" stroke="${doublings ? "#ddd" : "#222"}"/><text x="${x}" y="26" text-anchor="middle" font-size="11">${label}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#222">
<title>Each measured ratio against its target</title>
<rect width="${width}" height="${height}" fill="#fff"/>
${[...scale, ...bars].join("\n")}
</svg>
`;
}

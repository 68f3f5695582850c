// The README's chart, from rows of [installed skills, stock Pi's tokens, the role's tokens].
export function chart(rows) {
  const [skills, most] = rows.at(-1);
  const top = Math.ceil(most / 10_000) * 10_000;
  const x = (count) => Math.round(70 + (count / skills) * 400);
  const y = (tokens) => Math.round(250 - (tokens / top) * 200);
  const label = (left, down, text, more = "") => `<text x="${left}" y="${down}" ${more}>${text}</text>`;
  const series = (column, name, colour) => [
    `<polyline points="${rows.map((row) => `${x(row[0])},${y(row[column])}`).join(" ")}" fill="none" stroke="${colour}" stroke-width="2.5"/>`,
    ...rows.map((row) => `<circle cx="${x(row[0])}" cy="${y(row[column])}" r="3.5" fill="${colour}"/>`),
    label(
      x(skills) + 10,
      y(rows.at(-1)[column]) + 4,
      `${name}: ${rows.at(-1)[column].toLocaleString("en")}`,
      `fill="${colour}" font-weight="bold"`,
    ),
  ];
  const grid = Array.from({ length: top / 10_000 + 1 }, (_, step) => step * 10_000).flatMap((tokens) => [
    `<path d="M70 ${y(tokens)}H470" stroke="#ddd"/>`,
    label(62, y(tokens) + 4, tokens.toLocaleString("en"), 'text-anchor="end"'),
  ]);
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 620 300" width="620" font-family="sans-serif" font-size="13" fill="#333">',
    "<title>Tokens added to each request, against installed skills</title>",
    '<rect width="620" height="300" fill="#fff"/>',
    label(70, 28, "Tokens added to each request", 'font-size="15" font-weight="bold"'),
    ...grid,
    ...rows.map(([count]) => label(x(count), 270, count, 'text-anchor="middle"')),
    label(270, 290, "Installed skills", 'text-anchor="middle"'),
    ...series(1, "Stock Pi", "#b3541e"),
    ...series(2, "3-skill role", "#1f6fb2"),
    "</svg>\n",
  ].join("\n");
}

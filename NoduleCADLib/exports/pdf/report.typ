// The layout of the PDF. `content.py` makes the data. Strings are only ever shown, never evaluated.

#let data = json(bytes(sys.inputs.content))

#let ink = rgb("17324d")
#let muted = luma(95)
#let hairline = 0.5pt + luma(200)
#let caution = rgb("8a4b00")
#let mark = rgb("ffc000")
#let calliper = rgb("00a2ff")

// Isolated, so that right-to-left words cannot reorder their neighbours.
#let typed(words) = "\u{2068}" + words + "\u{2069}"
#let small(body) = text(7.5pt, fill: muted, body)
#let lines(items) = items.join(linebreak())
#let typeset(words) = words.replace(" x ", " × ").replace(" mm", "\u{a0}mm").replace("mm3", "mm³")

#set document(title: "Lung nodule report")
#set text(font: data.fonts, size: 9pt, lang: "en")
#set par(leading: 0.55em, spacing: 0.8em)
// A very long word may break anywhere, or it would leave the page.
#show regex("[!-~]{41,}"): word => word.text.clusters().join("\u{200b}")
#show heading: set text(10.5pt, fill: ink)
#show heading: set block(above: 1.4em, below: 0.7em)
#set page(
  "a4",
  margin: (x: 15mm, top: 18mm, bottom: 16mm),
  header: context if counter(page).get().first() > 1 {
    small(data.identity.map(typed).join("  ·  "))
    h(1fr)
    if data.warning != "" { text(7.5pt, fill: caution, weight: "bold")[UNREVIEWED] }
  },
  footer: context small[#data.made #h(1fr) Page #counter(page).display("1 of 1", both: true)],
)

#let picture(p, side) = {
  let at(x, y, body) = place(top + left, dx: x * side, dy: y * side, body)
  let tag(body, fill: white) = box(
    fill: black.transparentize(40%), inset: 1.2pt, radius: 1pt, text(6pt, fill: fill, body),
  )
  let pixels = read(p.grey, encoding: none)
  let count = int(calc.round(calc.sqrt(pixels.len())))
  let bar-mm = if p.width_mm > 200 { 50 } else { 10 }
  let frame = box(width: side, height: side, clip: true, {
    image(pixels, format: (encoding: "luma8", width: count, height: count), width: side, alt: p.caption)
    for (x, y, radius, label) in p.rings {
      at(x - radius, y - radius, circle(radius: radius * side, stroke: 0.7pt + mark))
    }
    // A label goes on the outer side of its ring, and moves down until it is clear of the others.
    let taken = ()
    for (x, y, radius, label) in p.rings.filter(ring => ring.at(3) != "").sorted(key: ring => ring.at(1)) {
      let (width, height) = (14pt / side, 7.5pt / side)
      let start = if x < 0.5 { x - radius - width } else { x + radius }
      let level = y - height / 2
      while taken.any(((a, b)) => calc.abs(a - start) < width and calc.abs(b - level) < 0.99 * height) {
        level += height / 4
      }
      taken.push((start, level))
      at(start, level, box(width: 14pt, align(if x < 0.5 { right } else { left }, tag(label, fill: mark))))
    }
    for (from, to) in p.callipers {
      let point(shares) = shares.map(share => share * side)
      let (dx, dy) = (to.at(0) - from.at(0), to.at(1) - from.at(1))
      let length = calc.max(calc.norm(dx, dy), 0.001)
      // Jaws from outside, and a line between them only where it would not hide the nodule.
      for ((x, y), outward) in ((from, -0.05 / length), (to, 0.05 / length)) {
        at(0, 0, line(start: point((x, y)), end: point((x + outward * dx, y + outward * dy)), stroke: 1pt + calliper))
      }
      if length > 0.15 {
        at(0, 0, line(start: point(from), end: point(to), stroke: (paint: calliper, thickness: 0.5pt, dash: "dotted")))
      }
    }
    if p.ticks > 0 {
      for (x, y) in ((1, 0), (-1, 0), (0, 1), (0, -1)) {
        let point(radius) = ((0.5 + x * radius) * side, (0.5 + y * radius) * side)
        at(0, 0, line(start: point(p.ticks), end: point(p.ticks + 0.05), stroke: 0.7pt + mark))
      }
    }
    place(top + center, dy: 1.5pt, tag(p.sides.at(0)))
    place(horizon + left, dx: 1.5pt, tag(p.sides.at(1)))
    place(bottom + right, dx: -2pt, dy: -2pt, tag(stack(
      spacing: 2pt, [#bar-mm mm], line(length: bar-mm / p.width_mm * side, stroke: 1pt + white),
    )))
  })
  stack(spacing: 3pt, frame, small(p.caption))
}

#let no-projection(side) = box(
  width: side, height: side, inset: 3mm, stroke: hairline,
  align(center + horizon, small[This model has no learned projection.]),
)

#let advice(items) = if items.len() > 0 {
  let notes = items.slice(1).map(item => text(8pt, fill: if item.starts-with("Rule") { muted } else { caution }, item))
  lines((strong(items.first()), ..notes))
}

#let comment(items) = if items.len() > 0 {
  block(inset: (left: 6pt, y: 2pt), stroke: (left: 1.5pt + luma(190)), {
    small[Reader's comment]
    linebreak()
    lines(items.map(typed))
  })
}

#let facts(pairs) = grid(
  columns: (19mm, 1fr), row-gutter: 6pt, align: top,
  ..pairs.map(((label, value)) => (text(fill: muted, label), typed(if label == "Voxels" { typeset(value) } else { value }))).flatten(),
)

#let effect(value) = {
  let (half, points) = (8mm, int(calc.round(100 * value)))
  let length = calc.min(calc.abs(value) / 0.4, 1) * half
  box(width: 2 * half, height: 5pt, {
    place(dx: if value < 0 { half - length } else { half }, rect(
      width: length, height: 5pt, fill: if value < 0 { rgb("4a86b8") } else { rgb("c8553d") },
    ))
    place(dx: half, dy: -1.5pt, line(angle: 90deg, length: 8pt, stroke: hairline))
  })
  box(width: 6mm, align(right, if points > 0 [+#points] else [#points]))
}

#let rating(n) = {
  set text(8pt)
  [#text(9.5pt, strong[Malignancy rating\* #n.rating]) #linebreak() #n.explanation]
  v(-3pt)
  table(
    columns: (auto, 1fr, auto, auto), inset: (x: 2.5pt, y: 2.5pt), align: (left, left, right, right),
    stroke: (_, row) => (bottom: if row == 0 { hairline }),
    table.header(..([Attribute], [Model], [], [Effect, points]).map(small)),
    ..n.attributes.map(a => (
      text(fill: muted, a.name),
      if a.reader == none { a.class } else [#strike(a.class) #strong(a.reader) (reader)],
      if a.reader == none { a.probability } else { strike(a.probability) },
      if a.effect != none { effect(a.effect) },
    )).flatten(),
  )
}

#let card(n) = block(width: 100%, above: 14pt, {
  let (gap, side) = (2mm, 43.5mm)
  block(breakable: false, {
    block(width: 100%, inset: (bottom: 4pt), below: 6pt, stroke: (bottom: 0.8pt + ink), grid(
      columns: (1fr, auto), align: bottom,
      heading(level: 2)[#n.name #h(4pt) #n.location, #n.reference],
      text(7.5pt, fill: if n.unreviewed { caution } else { muted }, n.provenance),
    ))
    par(typeset(n.description) + " " + n.brock)
    advice(n.advice)
    grid(
      columns: (side,) * 4, column-gutter: gap, row-gutter: 6pt,
      ..n.pictures.map(p => if p == none { no-projection(side) } else { picture(p, side) }),
      grid.cell(colspan: 2, inset: (left: 2mm), rating(n)),
    )
  })
  comment(n.comment)
})

#text(18pt, fill: ink, weight: "bold")[Lung nodule report]
#v(-8pt)
#line(length: 100%, stroke: 1.2pt + ink)

#if data.warning != "" {
  block(width: 100%, inset: 7pt, fill: rgb("fff1d6"), text(fill: caution, weight: "bold", data.warning))
}

#grid(columns: (1fr, 1fr), column-gutter: 6mm, facts(data.patient), facts(data.scan))
#if data.facts != "" { facts((("History", data.facts),)) }

#v(4pt)
#grid(
  columns: (1fr, auto), column-gutter: 6mm,
  block(width: 100%, inset: 9pt, fill: rgb("eef3f8"), {
    heading[Impression]
    par(text(10pt, typeset(data.summary)))
    if data.guideline == none { small(data.advice.first()) } else {
      par(small(data.guideline))
      text(10pt, advice(data.advice))
    }
    comment(data.comment)
  }),
  picture(data.overview, 82mm),
)

#if data.nodules.len() > 0 {
  let graded = data.nodules.any(n => n.category != none)
  let columns = (
    ([Nodule], left, n => link(label(n.name), strong(n.name))),
    ([Location], left, n => n.location),
    ([Image], right, n => [#n.image]),
    ([Type], left, n => n.type),
    ([Axes], right, n => typeset(n.size)),
    ([Mean], right, n => n.mean),
    ([Volume], right, n => [#n.volume mm³]),
    ([Rating\*], right, n => n.rating),
    ..if graded { (([Lung-RADS], center, n => strong(n.category)),) },
    ..if data.warning != "" { (([Review], left, n => if n.unreviewed { text(fill: caution)[Pending] } else [Accepted]),) },
  )
  heading[Nodules]
  set text(8.5pt)
  table(
    columns: (auto, 1fr, ..(auto,) * (columns.len() - 2)), align: columns.map(c => c.at(1)),
    inset: (x: if columns.len() > 9 { 4pt } else { 6pt }, y: 4pt), stroke: (_, _) => (bottom: hairline),
    table.header(..columns.map(c => small(c.first()))),
    ..data.nodules.map(n => columns.map(c => c.at(2)(n))).flatten(),
  )
  small[\* #data.rating_label.]
}

#if (data.limits + data.font_notes).len() > 0 {
  heading[Limits]
  list(..data.limits, ..data.font_notes)
}

#heading[Method]
#small(lines(data.method))

#if data.nodules.len() > 0 { pagebreak() }
#for n in data.nodules [#card(n) #label(n.name)]

// Levels in rows, each parent centred over its children. A box is {width, height, labelHeight, children}.

const GAP = 12,
  STUB = 6;

// Sets x (the middle), top, bendTop and bendBottom, and returns the size of it all. Parents come first.
function arrange(boxes, leastBend) {
  for (const box of [...boxes].reverse()) {
    // An outline holds a subtree's left and right edges at each level, deepest first, less `shift`.
    let outline = box.children[0]?.outline ?? { left: [], right: [], shift: 0 };
    box.x = 0;
    for (const child of box.children.slice(1)) {
      const other = child.outline,
        shared = Math.min(outline.left.length, other.left.length);
      let overlap = -Infinity;
      for (let i = 1; i <= shared; i++)
        overlap = Math.max(overlap, outline.right.at(-i) - other.left.at(-i) + GAP);
      child.x = overlap + outline.shift - other.shift;
      other.shift += child.x;
      if (outline.left.length >= other.left.length) {
        for (let i = 1; i <= shared; i++)
          outline.right[outline.right.length - i] = other.right.at(-i) + overlap;
      } else {
        for (let i = 1; i <= shared; i++) other.left[other.left.length - i] = outline.left.at(-i) - overlap;
        outline = other;
      }
    }
    const middle = (box.children.at(-1)?.x ?? 0) / 2;
    for (const child of box.children) child.x -= middle;
    outline.shift -= middle;
    outline.left.push(-box.width / 2 - outline.shift);
    outline.right.push(box.width / 2 - outline.shift);
    box.outline = outline;
  }

  const most = (some, measure) => some.reduce((largest, box) => Math.max(largest, measure(box)), 0);
  boxes[0].top = 0;
  for (let level = [boxes[0]]; level.length;) {
    const below = level.flatMap((box) => box.children);
    const bendTop = level[0].top + most(level, (box) => box.height);
    const bendBottom = bendTop + Math.min(leastBend + most(below, (box) => Math.abs(box.x)) / 16, 60);
    const top = bendBottom + most(below, (box) => box.labelHeight) + STUB;
    for (const box of level)
      for (const child of box.children)
        Object.assign(child, { x: child.x + box.x, top, bendTop, bendBottom });
    level = below;
  }
  const left = most(boxes, (box) => box.width / 2 - box.x);
  for (const box of boxes) box.x += left;
  return {
    width: most(boxes, (box) => box.x + box.width / 2),
    height: most(boxes, (box) => box.top + box.height),
  };
}

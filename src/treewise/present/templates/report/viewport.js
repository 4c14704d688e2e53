// Pan and zoom by mouse, touch and keyboard.

const MARGIN = 14,
  READABLE = 0.85; // the least scale that the page chooses by itself

class Viewport {
  constructor(frame, stage) {
    Object.assign(this, { frame, stage, x: 0, y: 0, scale: 1, dragged: false });
    const pointers = new Map();
    frame.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      pointers.set(event.pointerId, event);
      this.dragged = false;
    });
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, (event) => pointers.delete(event.pointerId));
    addEventListener("pointermove", (event) => {
      const before = pointers.get(event.pointerId),
        apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
      if (!before || (!this.dragged && apart(before, event) < 4)) return;
      this.dragged = true;
      const other = [...pointers.values()].find((pointer) => pointer !== before);
      if (other) this.zoom(apart(event, other) / (apart(before, other) || 1), other);
      else this.pan(event.clientX - before.clientX, event.clientY - before.clientY);
      pointers.set(event.pointerId, event);
    });
    frame.addEventListener(
      "wheel",
      (event) => {
        // A plain wheel still scrolls the page, unless the tree has the screen to itself.
        if (!event.ctrlKey && !event.metaKey && !document.fullscreenElement) return;
        event.preventDefault();
        this.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 120), event);
      },
      { passive: false },
    );
    frame.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[
        event.key
      ];
      const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if ((!step && !factor) || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (step) this.pan(...step);
      else this.zoom(factor);
    });
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.stage.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  zoom(factor, pointer) {
    const frame = this.frame.getBoundingClientRect();
    const x = pointer ? pointer.clientX - frame.left : frame.width / 2,
      y = pointer ? pointer.clientY - frame.top : frame.height / 2;
    const change = Math.max(Math.min(0.05, this.scale), Math.min(3, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.pan((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  fits({ width, height }) {
    const { clientWidth, clientHeight } = this.frame;
    return READABLE * width <= clientWidth - 2 * MARGIN && READABLE * height <= clientHeight - 2 * MARGIN;
  }

  // Bring an area into view, moving as little as will do.
  reveal(area, focus) {
    const { clientWidth, clientHeight } = this.frame;
    const shift = (start, size, offset, room) => {
      const from = offset + this.scale * start;
      return Math.max(MARGIN - from, Math.min(0, room - MARGIN - from - this.scale * size));
    };
    const isTooLarge = this.scale * area.width > clientWidth || this.scale * area.height > clientHeight;
    if (isTooLarge || this.scale < READABLE) this.show(area, READABLE, focus);
    else
      this.pan(
        shift(area.left, area.width, this.x, clientWidth),
        shift(area.top, area.height, this.y, clientHeight),
      );
  }

  // Show an area of the stage. If it does not fit at the `least` scale, show the part of it nearest `focus`.
  show({ left = 0, top = 0, width, height }, least = 0, focus = null) {
    const roomX = this.frame.clientWidth - 2 * MARGIN,
      roomY = this.frame.clientHeight - 2 * MARGIN;
    this.scale = Math.max(least, Math.min(roomX / width, roomY / height, 1.1));
    const offset = (start, size, room, wanted) => {
      const slack = Math.max(size - room / this.scale, 0) / 2,
        middle = start + size / 2;
      return (
        MARGIN + room / 2 - this.scale * Math.max(middle - slack, Math.min(middle + slack, wanted ?? middle))
      );
    };
    this.x = offset(left, width, roomX, focus?.x);
    this.y = offset(top, height, roomY, focus?.top);
    this.pan(0, 0);
  }
}

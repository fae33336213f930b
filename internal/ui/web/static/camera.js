/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const margin = 32;
const [smallest, largest] = [0.02, 2];

/** Pans and zooms a canvas inside its frame, by dragging, the wheel and pinching. */
export class Camera {
  #x = 0;
  #y = 0;
  #scale = 1;
  #frame;
  #canvas;
  /** Whether the reader has moved it, after which it stays where they put it. */
  moved = false;

  /**
   * @param {HTMLElement} frame
   * @param {HTMLElement} canvas
   */
  constructor(frame, canvas) {
    this.#frame = frame;
    this.#canvas = canvas;
    frame.addEventListener('wheel', (event) => {
      event.preventDefault();
      const { left, top } = frame.getBoundingClientRect();
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), event.clientX - left, event.clientY - top);
      else this.#pan(-event.deltaX, -event.deltaY);
    }, { passive: false });
    frame.onpointerdown = (down) => {
      let last = down;
      frame.onpointermove = (move) => {
        if (!move.buttons) frame.onpointermove = null;
        // A click may wobble a little. Once captured, the pointer clicks no task.
        else if (last !== down || Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > 4) {
          frame.setPointerCapture(move.pointerId);
          this.#pan(move.clientX - last.clientX, move.clientY - last.clientY);
          last = move;
        }
      };
    };
  }

  /** @type {(dx: number, dy: number) => void} */
  #pan(dx, dy) {
    this.moved = true;
    this.#set(this.#x + dx, this.#y + dy, this.#scale);
  }

  /** @type {(x: number, y: number, scale: number) => void} */
  #set(x, y, scale) {
    [this.#x, this.#y, this.#scale] = [x, y, scale];
    this.#canvas.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    this.#canvas.classList.toggle('far', scale < 0.35);
  }

  /** @param {number} factor */
  zoom(factor, x = this.#frame.clientWidth / 2, y = this.#frame.clientHeight / 2) {
    const scale = Math.max(smallest, Math.min(largest, this.#scale * factor));
    this.moved = true;
    this.#set(x - ((x - this.#x) * scale) / this.#scale, y - ((y - this.#y) * scale) / this.#scale, scale);
  }

  /**
   * The scale at which all of a box is in view.
   * @param {Box} box
   */
  scaleFor(box) {
    const { clientWidth, clientHeight } = this.#frame;
    return Math.max(smallest, Math.min(1.1, (clientWidth - 2 * margin) / box.width, (clientHeight - 2 * margin) / box.height));
  }

  /** @param {Box} box */
  centre(box, scale = this.scaleFor(box)) {
    const { clientWidth, clientHeight } = this.#frame;
    this.#set(clientWidth / 2 - (box.x + box.width / 2) * scale, clientHeight / 2 - (box.y + box.height / 2) * scale, scale);
  }

  /**
   * Moves only if that is needed for a box to be read.
   * @param {Box} box
   */
  reveal(box) {
    const [left, top] = [this.#x + box.x * this.#scale, this.#y + box.y * this.#scale];
    const inView = left >= 0 && top >= 0 && left + box.width * this.#scale <= this.#frame.clientWidth && top + box.height * this.#scale <= this.#frame.clientHeight;
    if (this.#scale < 0.5) this.centre(box, 0.9);
    else if (!inView) this.centre(box, this.#scale);
  }
}

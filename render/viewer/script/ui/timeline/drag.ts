// Tells a drag from a click.

const LEAST_DRAG = 4;

/** From the element's top left corner, in CSS pixels, and never outside it. */
export interface Point {
    x: number;
    y: number;
}

export interface DragHandlers {
    hover: (point: Point, event: PointerEvent) => void;
    click: (point: Point) => void;
    drag: (from: Point, to: Point, event: PointerEvent) => void;
    drop: (from: Point, to: Point) => void;
    /** The pointer has left, or the browser has taken it. */
    leave: () => void;
}

export function followDrags(target: HTMLElement, handlers: DragHandlers): void {
    let start: Point | null = null;
    let isDragging = false;
    const pointOf = ({ clientX, clientY }: PointerEvent): Point => {
        const { left, top, width, height } = target.getBoundingClientRect();
        return { x: Math.min(Math.max(0, clientX - left), width), y: Math.min(Math.max(0, clientY - top), height - 1) };
    };
    target.addEventListener("pointerdown", (event) => {
        if (event.button !== 0) return;
        [start, isDragging] = [pointOf(event), false];
        target.setPointerCapture(event.pointerId);
    });
    target.addEventListener("pointermove", (event) => {
        const point = pointOf(event);
        isDragging ||= !!start && Math.hypot(point.x - start.x, point.y - start.y) >= LEAST_DRAG;
        if (start && isDragging) handlers.drag(start, point, event);
        else handlers.hover(point, event);
    });
    target.addEventListener("pointerup", (event) => {
        const from = start;
        start = null;
        if (from && isDragging) handlers.drop(from, pointOf(event));
        else if (from) handlers.click(from);
    });
    for (const type of ["pointerleave", "pointercancel"])
        target.addEventListener(type, () => {
            start = null;
            handlers.leave();
        });
}

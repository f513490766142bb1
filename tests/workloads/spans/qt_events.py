"""A Qt application whose timer fires five times. Each tick takes 5 ms and repaints a widget of the class Canvas.

It prints "call Timer:QTimer START_NS END_NS" for each, with the times just inside the event.
"""

import importlib
import os
import time

os.environ["QT_QPA_PLATFORM"] = "offscreen"
binding = os.environ.get("QT_BINDING", "PyQt5")
core = importlib.import_module(f"{binding}.QtCore")
widgets = importlib.import_module(f"{binding}.QtWidgets")

application = widgets.QApplication([])
window = type("Canvas", (widgets.QWidget,), {})()
window.show()
ticks: "list[tuple[int, int]]" = []


def tick() -> None:
    start_ns = time.monotonic_ns()
    window.repaint()
    time.sleep(0.005)
    ticks.append((start_ns, time.monotonic_ns()))
    if len(ticks) == 5:
        timer.stop()
        application.quit()


timer = core.QTimer()
timer.timeout.connect(tick)
timer.start(40)
(getattr(application, "exec", None) or application.exec_)()
for start_ns, end_ns in ticks:
    print("call Timer:QTimer", start_ns, end_ns)

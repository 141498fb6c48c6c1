"""The kernel's half of the widget. The page names the pair of each answer, and gets a reply."""

import os
from pathlib import Path
from typing import Any

from anywidget import AnyWidget

from matchgauge.errors import InputError
from matchgauge.labelling.fields import places_offered, shown
from matchgauge.labelling.sheets import Sheet


class Review(AnyWidget):
    """Records travel as messages and not as state, so a saved notebook holds none of them."""

    _esm = Path(__file__).with_name("widget.js").read_text("utf-8")
    _css = Path(__file__).with_name("widget.css").read_text("utf-8")

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.sheet = Sheet(path)
        self._sent: object = None
        super().__init__()
        self.on_msg(self._reply)

    def __repr__(self) -> str:
        return f"Review of {self.sheet.path.name}. To see it, run this cell in JupyterLab."

    def _reply(self, _: object, request: dict[str, str], buffers: object) -> None:
        reply: dict[str, Any] = {"id": request["id"], "name": self.sheet.path.name}
        try:
            if "key" in request:
                self.sheet.answer(request["key"], request["label"], request["seen"])
            else:
                self._sent = None
                self.sheet.reload()
        except InputError as error:
            reply["problem"] = str(error)
        except PermissionError as error:
            reply["problem"] = f"It is open in another program, or not yours to change. {error}"
        except Exception as error:  # Jupyter would hide it in a log, and the page would wait
            reply["problem"] = f"{type(error).__name__}: {error}"
        rows = self.sheet.rows
        reply["labels"] = {key: row.label for key, row in rows.items()}
        has_tabs = len({row.tab for row in rows.values()}) > 1
        if (content := [(row.tab, row.number, row.fields) for row in rows.values()]) != self._sent:
            self._sent = content
            reply["pairs"] = {
                key: {
                    "row": f"{row.number} of {row.tab}" if has_tabs else row.number,
                    "lines": shown(row.fields),
                    "places": places_offered(row.fields),
                }
                for key, row in rows.items()
            }
        self.send(reply)

"""The kernel's half of the widget. The page sends requests, and each gets one reply."""

import json
from pathlib import Path
from typing import Any

from anywidget import AnyWidget

from matchgauge.errors import InputError
from matchgauge.labelling.entities import EntitySheet
from matchgauge.labelling.labels import LabelSheet

_PAGE = Path(__file__).with_name("page")


class Review(AnyWidget):
    """Records travel as messages and not as state, so a saved notebook holds none of them."""

    # The browser gets one module, so the scripts cannot import each other.
    _esm = "\n".join(path.read_text("utf-8") for path in sorted(_PAGE.glob("*.js")))
    _css = (_PAGE / "widget.css").read_text("utf-8")

    def __init__(self, sheet: LabelSheet | EntitySheet) -> None:
        # A sheet that cannot be shown is refused here, where the user sees the error.
        self.sheet, self._sent = sheet, sheet.view()
        super().__init__()
        self.on_msg(self._reply)

    def __repr__(self) -> str:
        return f"Review of {self.sheet.path.name}. To see it, run this cell in JupyterLab."

    def _reply(self, _: object, request: dict[str, Any], buffers: object) -> None:
        """A `call` is one of open, answer, find and ping, to which any reply will do."""
        call, reply = request.pop("call"), {"id": request.pop("id")}
        try:
            if call == "find":
                reply["found"] = self.sheet.find(**request)
            elif call == "open":
                self.sheet.reload()
                self._sent = {}
                reply |= self._news()
            elif call == "answer":
                try:
                    self.sheet.answer(**request)
                finally:
                    reply |= self._news()
        except InputError as error:
            reply["problem"] = str(error)
        except PermissionError as error:
            reply["problem"] = f"It is open in another program, or not yours to change. {error}"
        except Exception as error:  # Jupyter would hide it in a log, and the page would wait
            reply["problem"] = f"{type(error).__name__}: {error}"
        self.send(reply)

    def _news(self) -> dict[str, Any]:
        """The keys of all rows in order, and the rows that the page does not have yet."""
        old, self._sent = self._sent, self.sheet.view()
        changed = {key: row for key, row in self._sent.items() if row != old.get(key)}
        path = json.dumps(self.sheet.given_path, ensure_ascii=False)
        names = {"name": self.sheet.path.name, "next": self.sheet.next_step(path)}
        return names | {"keys": list(self._sent), "changed": changed}

"""Printing a frame as a table for the docs."""

import pandas as pd


def print_markdown(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return "none" if pd.isna(cell) else f"{cell:.{digits}f}"
        return f"{cell:,}" if isinstance(cell, int) else str(cell)

    flat = table.rename(
        index=lambda label: f"{label:,}" if isinstance(label, int) else str(label)
    ).reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    print(f"{title}\n", *(f"| {' | '.join(map(text, row))} |" for row in rows), "", sep="\n")

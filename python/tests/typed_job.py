"""What an editor makes of a job. Only mypy reads this, and strict mypy fails on an ignored error that does not happen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sheaf


class Model:
    def __call__(self, batch: list[str]) -> list[dict[str, Any]]:
        return [{"text": text} for text in batch]


def total(key: str, numbers: Iterator[int]) -> Iterator[str]:
    yield f"{key} {sum(numbers)}"


@sheaf.job
def typed(docs: sheaf.Rows, text: sheaf.Lines, files: sheaf.Files) -> dict[str, sheaf.Dataset[Any] | sheaf.Output]:
    lengths = text.flat_map(lambda line: line.split()).map(len)
    lengths.map(lambda n: n.upper())  # type: ignore[attr-defined]
    text.flatmap(str.split)  # type: ignore[attr-defined]
    docs.join(docs, on="id", how="outer")  # type: ignore[arg-type]
    text.union(lengths)  # type: ignore[arg-type]
    return {
        "totals": lengths.group_by(key=lambda n: n % 2).reduce(total),
        "scored": text.map_batches(Model, size=8).output(format="parquet"),
        "sizes": files.map(lambda file: {"file": file.source, "size": Path(file).stat().st_size}),
        "urls": docs.map(lambda doc: doc["url"]),
    }

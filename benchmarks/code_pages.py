"""How often a table is misread when little of it is beyond ASCII.

The tables are synthetic: 3 to 1,500 real captions of the published cities, of which 1 to 30 are
beyond ASCII. The Polish ones are model-written. Run as `python -m benchmarks.code_pages`, with
`HERI_MIRROR` set to a folder.
"""

import os
import random
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from heri_builders.sources.columns import encodings_for
from heri_spec.errors import HeriError
from heri_spec.reading import open_table

TRIALS = 200
POLISH = ["Kraków, piękny kościół", "Rynek Główny o świcie", "Wisła", "Stare Miasto nocą"]
STRAY = "\udce9"  # The é of Windows-1252, pasted into UTF-8.


def real_captions() -> list[str]:
    folder = Path(os.environ["HERI_MIRROR"], "Heri_Graphs")
    suzhou = pd.read_csv(folder / "Suzhou/data_storage/GEO_metadata.csv", sep="\t")
    texts = [suzhou["title"], suzhou["description"]]
    for city in ("Venezia", "Amsterdam"):
        texts.append(pd.read_csv(folder / city / "data_storage/sentences.csv", sep="\t").sentence)
    return pd.concat(texts).dropna().str[:200].drop_duplicates().tolist()


def outcome(path: Path, titles: list[str], saved_as: str, language: str) -> str:
    table = pd.DataFrame({"taken": "2021-05-09", "lat": 43.467, "title": titles}, dtype=object)
    path.write_bytes(table.to_csv().encode(saved_as, "surrogateescape"))
    try:
        read = open_table(path, ["title"], encodings=encodings_for(language))
    except HeriError:
        return "refused"
    return "right" if read.cells["title"].to_pylist() == titles else "misread"


def main() -> None:
    captions, chance = real_captions(), random.Random(1)
    plain = [text for text in captions if text.isascii()]

    def fitting(encoding: str, letter: str) -> list[str]:
        whole = (t for t in captions if t.encode(encoding, "replace").decode(encoding) == t)
        return [text for text in whole if re.search(letter, text)]

    western, chinese = fitting("cp1252", "[^\0-\x7f]"), fitting("gbk", "[\u4e00-\u9fff]")
    cases = {
        "UTF-8 with accents and a stray byte": (western, "utf-8", "it"),
        "UTF-8 with Chinese and a stray byte": (chinese, "utf-8", "zh"),
        "Windows-1252": (western, "cp1252", "it"),
        "GBK, in a Chinese city": (chinese, "gbk", "zh"),
        "GBK, in an Italian city": (chinese, "gbk", "it"),
        "Windows-1250, in a Polish city": (POLISH, "cp1250", "pl"),
        "Windows-1250, in an Italian city": (POLISH, "cp1250", "it"),
    }
    with TemporaryDirectory() as scratch:
        for name, (words, saved_as, language) in cases.items():
            counts: Counter[str] = Counter()
            for _ in range(TRIALS):
                rows = chance.choice([3, 30, 300, 1500])
                beyond = min(rows, chance.choice([1, 1, 2, 5, 30]))
                titles = chance.choices(plain, k=rows - beyond) + chance.choices(words, k=beyond)
                chance.shuffle(titles)
                if saved_as == "utf-8":
                    titles[chance.randrange(rows)] += STRAY
                counts[outcome(Path(scratch, "posts.csv"), titles, saved_as, language)] += 1
            print(f"{name}: {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    main()

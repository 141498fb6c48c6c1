"""Make up a register of patients with duplicates, for the notebooks in notebooks/labelling.

Run it as `python -m data_builders.example_patients`. It writes the records, their true entities,
and the scored pairs of a simple linker, which compares the records that share a surname's first
letters or a date of birth. For docs/entities.md it adds that linker's clusters at two thresholds,
and a sheet of 200 drawn records that is completed from the true entities.
"""

import csv
from datetime import date, timedelta
from itertools import combinations
from random import Random

from rapidfuzz.distance import Levenshtein
from scipy.cluster.hierarchy import DisjointSet

import matchgauge as mg
from matchgauge.bundled import EXAMPLES

PEOPLE = 300
GIVEN_NAMES = (
    "Aisha Amelia Andrew Anna Carlos Catherine Daniel David Elena Elizabeth Fatima George Grace "
    "Hannah Ibrahim Isabel James Joseph Laura Margaret Maria Matthew Michael Naomi Oliver Patrick "
    "Priya Rebecca Robert Samuel Sophie Stephen Thomas Victoria William Yusuf"
)
SURNAMES = (
    "Adeyemi Ahmed Anderson Bennett Campbell Chaudhry Clarke Davies Edwards Fernandez Fitzgerald "
    "Gallagher Griffiths Harrison Hughes Ivanov Jenkins Kaur Kowalski Lindqvist Marshall Mitchell "
    "Morgan Murphy Nakamura Nguyen Okafor Patel Phillips Reynolds Robinson Rossi Schneider Silva "
    "Sullivan Thompson Turner Walker Whitlock Yilmaz"
)
STREETS = "Abbey Bridge Castle Chapel Church Elm Garden Harbour Market Mill Orchard Park Station"
TOWNS = "Ashwick Brayford Colmere Dunholt Eastleaze Farrowby Kingsmoor Westhithe"
FIELDS = ("given_name", "surname", "born", "street", "town")


def person(rng: Random) -> dict[str, str]:
    return {
        "given_name": rng.choice(GIVEN_NAMES.split()),
        "surname": rng.choice(SURNAMES.split()),
        "born": str(date(1940, 1, 1) + timedelta(rng.randrange(24_000))),
        "street": f"{rng.randint(1, 90)} {rng.choice(STREETS.split())} Road",
        "town": rng.choice(TOWNS.split()),
    }


def as_entered(true: dict[str, str], rng: Random) -> dict[str, str]:
    """One visit's record: some people have moved, and some fields are mistyped or left empty."""
    record = dict(true)
    if rng.random() < 0.2:
        elsewhere = person(rng)
        record |= {"street": elsewhere["street"], "town": elsewhere["town"]}
    for field, text in record.items():
        luck, at = rng.random(), rng.randrange(len(text))
        if luck < 0.06:
            record[field] = ""
        elif luck < 0.2 and text[at].isalnum():
            wrong = rng.choice("12" if text[at].isdigit() else "aeilnrst")
            record[field] = text[:at] + wrong + text[at + 1 :]
    return record


def is_compared(one: dict[str, str], other: dict[str, str]) -> bool:
    return any(one[f] and one[f][:n] == other[f][:n] for f, n in (("surname", 4), ("born", 10)))


def score(one: dict[str, str], other: dict[str, str]) -> float:
    """The mean similarity of the fields that both records have."""
    both = [field for field in FIELDS if one[field] and other[field]]
    return round(
        sum(Levenshtein.normalized_similarity(one[f], other[f]) for f in both) / len(both), 3
    )


def write(name: str, header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    with (EXAMPLES / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


if __name__ == "__main__":
    rng, visits = Random(1), []
    for number in range(1, PEOPLE + 1):
        true = person(rng)
        count = rng.choice([1, 1, 1, 2, 2, 3, 4])
        visits += [(f"e{number:03}", as_entered(true, rng)) for _ in range(count)]
    rng.shuffle(visits)
    ids = [f"p{number:03}" for number in range(1, len(visits) + 1)]
    entities, records = (dict(zip(ids, each, strict=True)) for each in zip(*visits, strict=True))
    write("patients.csv", ("id", *FIELDS), [(id, *records[id].values()) for id in ids])
    write("patient-truth.csv", ("id", "entity"), list(entities.items()))
    pairs = [(a, b) for a, b in combinations(ids, 2) if is_compared(records[a], records[b])]
    scored = [(a, b, score(records[a], records[b])) for a, b in pairs]
    write("patient-pairs.csv", ("id_l", "id_r", "score"), scored)
    for name, threshold in (("patient-clusters.csv", 0.7), ("patient-clusters-loose.csv", 0.55)):
        clusters = DisjointSet(ids)
        for a, b, _ in (pair for pair in scored if pair[2] >= threshold):
            clusters.merge(a, b)
        write(name, ("id", "cluster_id"), [(id, min(clusters.subset(id))) for id in ids])
    drawn = mg.sample_records(EXAMPLES / "patients.csv", size=200).set_index("id")["draw"]
    sampled = {entities[id] for id in drawn.index}
    added = [id for id in ids if entities[id] in sampled and id not in drawn]
    sheet = [(id, entities[id], drawn.get(id)) for id in (*drawn.index, *added)]
    write("patients-resolved.csv", ("id", "entity", "draw"), sheet)

"""The usual ways to look for leaks. Each takes the tasks, and returns a function from records to (task, record)."""

import re
from collections.abc import Callable, Iterator, Sequence

Search = Callable[[Sequence[str]], Iterator[tuple[int, int]]]

_WORD = re.compile(r"\w+")
_JACCARD = 0.7
_PERMUTATIONS = 128


def shingles(text: str, size: int = 5) -> list[str]:
    words = _WORD.findall(text.lower())
    return list(map(" ".join, zip(*(words[shift:] for shift in range(size)), strict=False)))


def datasketch_lsh(tasks: Sequence[str]) -> Search:
    from datasketch import MinHash, MinHashLSH

    def signatures(texts: Sequence[str]) -> list[MinHash]:
        return list(MinHash.bulk((map(str.encode, shingles(text)) for text in texts), num_perm=_PERMUTATIONS))

    index, own = MinHashLSH(_JACCARD, _PERMUTATIONS), signatures(tasks)
    for task, signature in enumerate(own):
        index.insert(task, signature)

    def search(records: Sequence[str]) -> Iterator[tuple[int, int]]:
        for record, signature in enumerate(signatures(records)):
            yield from ((task, record) for task in index.query(signature) if own[task].jaccard(signature) >= _JACCARD)

    return search


def rensa_lsh(tasks: Sequence[str]) -> Search:
    from rensa import RMinHash, RMinHashLSH

    def signatures(texts: Sequence[str]) -> list[RMinHash]:
        return list(RMinHash.from_token_sets([shingles(text) for text in texts], _PERMUTATIONS, 1))

    index, own = RMinHashLSH(_JACCARD, _PERMUTATIONS, 16), signatures(tasks)
    index.insert_many(own)

    def search(records: Sequence[str]) -> Iterator[tuple[int, int]]:
        theirs = signatures(records)
        for record, candidates in enumerate(index.query_all(theirs)):
            yield from ((task, record) for task in candidates if own[task].jaccard(theirs[record]) >= _JACCARD)

    return search


def shared_13_gram(tasks: Sequence[str]) -> Search:
    index: dict[str, list[int]] = {}
    for task, text in enumerate(tasks):
        for gram in shingles(text, 13):
            index.setdefault(gram, []).append(task)

    def search(records: Sequence[str]) -> Iterator[tuple[int, int]]:
        for record, text in enumerate(records):
            yield from ((task, record) for gram in index.keys() & shingles(text, 13) for task in index[gram])

    return search

"""A small search engine: indexes a mailbox, corrects the spelling of queries, and ranks messages by BM25.

It imports only built-in modules, since Python would compile any other anew at each start.
"""

import math
import sys


def split_words(text: str) -> list[str]:
    return [word for token in text.lower().split() if (word := token.strip(".,*_<>")).isalpha()]


def misspellings(word: str) -> list[str]:
    return [word[:cut] + word[cut + 1 :] for cut in range(len(word) + 1)]


class Index:
    def __init__(self, texts: list[str]) -> None:
        self.postings: dict[str, dict[int, int]] = {}
        self.spellings: dict[str, set[str]] = {}
        self.lengths: list[int] = []
        for number, words in enumerate(map(split_words, texts)):
            self.lengths.append(len(words))
            for word in words:
                counts = self.postings.setdefault(word, {})
                counts[number] = counts.get(number, 0) + 1
        for word in self.postings:
            for variant in misspellings(word):
                self.spellings.setdefault(variant, set()).add(word)
        self.mean_length = sum(self.lengths) / len(texts)

    def correct(self, word: str) -> str:
        near = {known for variant in misspellings(word) for known in self.spellings.get(variant, ())}
        return min(near, key=lambda known: (-len(known), known), default=word)

    def search(self, words: list[str]) -> list[tuple[int, float]]:
        scores: dict[int, float] = {}
        for word in words:
            found = self.postings.get(word, {})
            rarity = math.log(1 + (len(self.lengths) - len(found) + 0.5) / (len(found) + 0.5))
            for number, count in found.items():
                weight = count * 2.2 / (count + 0.3 + 0.9 * self.lengths[number] / self.mean_length)
                scores[number] = scores.get(number, 0) + rarity * weight
        return sorted(scores.items(), key=lambda item: -item[1])[:3]


mailbox = sys.stdin.read()
index = Index(mailbox.split("\n--\n"))
for line in mailbox.splitlines():
    if line.startswith("Subject:"):
        query = [index.correct(word[:-1]) for word in split_words(line)]
        print(*query, *(f"{number}:{score:.3f}" for number, score in index.search(query)))

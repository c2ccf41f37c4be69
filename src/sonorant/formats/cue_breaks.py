"""Where a subtitle may be broken, by what its words do in the sentence."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sonorant.text.languages import primary_language

# For each language: articles | conjunctions and relative pronouns | prepositions
_FUNCTION_WORDS = {
    "en": "a an the | and but or nor so because although though while when whenever where if"
    " unless until since that which who whom whose whether than as"
    " | of to in on at by for with from into about over under between through without",
    "de": "der die das den dem des ein eine einen einem einer eines | und oder aber denn sondern"
    " weil dass wenn als ob obwohl während damit | in an auf mit von zu bei nach für aus über im",
    "nl": "de het een | en maar of want dus omdat dat als terwijl toen hoewel zodat die"
    " | van in op met voor aan naar bij uit over door te",
    "fr": "le la les un une des du au aux | et ou mais donc car que qui quand si parce lorsque"
    " comme dont où | de à en dans sur pour par avec sans sous chez",
    "es": "el la los las un una unos unas del al | y o pero porque que cuando si aunque como"
    " mientras donde | de a en con por para sin sobre entre",
    "pt": "o a os as um uma uns umas do da dos das ao | e ou mas porque que quando se embora como"
    " onde | de em com por para sem sobre no na",
    "it": "il lo la i gli le un uno una del della dei al alla nel nella | e o ma perché che quando"
    " se mentre come dove | di a da in con su per tra",
    "ro": "un o niște cel cea | și sau dar iar că dacă când care pentru | de la în cu pe din spre",
    "sv": "en ett | och eller men att som när om eftersom | i på av med till för från",
    "da": "en et | og eller men at som når hvis fordi | i på af med til for fra",
    "el": "ο η το οι τα τον την τη ένας μια μία ένα στο στη στην στον | και ή αλλά ότι που όταν αν"
    " επειδή γιατί | σε με από για χωρίς",
    "hu": "a az egy | és vagy de hogy mert ha amikor aki ami |",
    "lt": "| ir ar bet o kad nes kai jei kuris kuri tačiau | į iš su be apie per prie nuo iki",
    "lv": "| un vai bet ka jo kad ja kas | uz no ar bez par pie līdz",
    "pl": "| i a ale lub że bo gdy jeśli który która | w z na do od przez dla o po",
    "cs": "| a ale nebo že protože když jestli který která | v s z na do od pro o po k",
    "sk": "| a ale alebo že pretože keď ak ktorý ktorá | v s z na do od pre o po k",
    "sl": "| in ali da ker ko če ki ampak | v s z na do od za o po pri",
    "hr": "| i a ali ili da jer kad ako koji koja | u s sa na do od za o po iz",
    "bg": "| и а но или че защото когато ако който която | в с на до от за по към",
    "ru": "| и а но или что потому когда если чтобы который | в с на до от для по к из о",
    "uk": "| і й а але або що бо коли якщо щоб який | в у з на до від для по про",
    "fi": "| ja tai mutta että koska kun jos joka vaikka |",
    "et": "| ja või aga et sest kui kes mis kuigi |",
}
# Short texts may have no function word, or only those that several languages share.
_COMMON_WORDS = {
    "en": "i you he she it we they this is are was were have has had not be do can will my your"
    " what there i'm it's that's don't yes yeah",
    "de": "ich du er sie es wir ist sind war nicht auch habe hat ja nein",
    "nl": "ik je jij hij ze we wij is zijn was niet ook heb er dit wat hier ja nee",
    "fr": "je tu il elle nous vous ils est sont pas ne ce c'est oui",
}
_TITLES = {"mr.", "mrs.", "ms.", "dr.", "prof.", "st."}
_SENTENCE_END = re.compile(r"[.!?…。！？؟।\u037e][\"'”’»)\]]*$")
_CLAUSE_END = re.compile(r"[,;:—–、，،)\]][\"'”’»]*$")

# What a break costs, from the best place to the worst.
SENTENCE, _CLAUSE, _CONJUNCTION, _PREPOSITION, _ANYWHERE, _IN_PHRASE = 0.0, 1.5, 3.0, 5.0, 8.0, 14.0


class Grammar(NamedTuple):
    articles: frozenset[str] = frozenset()
    conjunctions: frozenset[str] = frozenset()
    prepositions: frozenset[str] = frozenset()

    def binds(self, word: str) -> bool:
        """Whether nothing may be broken after `word`."""
        bare = word.lower().lstrip("\"'“‘«([¿¡")
        return bare in self.articles or bare in _TITLES

    def break_cost(self, before: str, after: str) -> float:
        if _SENTENCE_END.search(before):
            return SENTENCE
        if _CLAUSE_END.search(before):
            return _CLAUSE
        last, following = before.split()[-1].lower(), after.split()[0].lower()
        if last in self.conjunctions or last in self.prepositions:
            return _IN_PHRASE
        if following in self.conjunctions:
            return _CONJUNCTION
        return _PREPOSITION if following in self.prepositions else _ANYWHERE


_GRAMMARS = {
    language: Grammar(*(frozenset(words.split()) for words in row.split("|")))
    for language, row in _FUNCTION_WORDS.items()
}


def grammar_of(language: str | None) -> Grammar:
    """A language that is not listed is broken at its punctuation and pauses alone."""
    return _GRAMMARS.get(primary_language(language) or "", Grammar())


def likely_language(words: Iterable[str], *, usual: str = "en") -> str:
    """The language with most of its commonest words here. It takes two more to unseat `usual`."""
    counts = Counter(word.lower() for word in words)

    def score(language: str) -> float:
        common = set(_COMMON_WORDS.get(language, "").split()).union(*_GRAMMARS[language])
        return sum(counts[word] for word in counts.keys() & common) + 1.5 * (language == usual)

    return max(_GRAMMARS, key=score)

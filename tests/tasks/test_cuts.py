import random
from itertools import pairwise

import pytest

from sonorant.tasks.cuts import cut_span
from sonorant.tasks.utterances import Span
from sonorant.text.matching import SURE_RUN, matching_runs


@pytest.mark.parametrize("seed", range(150))
def test_spans_tile_the_audio_and_keep_sure_words_with_their_sound(seed):
    """With long silences, chat, unread passages and misheard words."""
    rng, written, heard, times, now = random.Random(seed), [], [], [], 0.0
    for _ in range(rng.randrange(1, 400)):
        event = rng.choices(["word", "silence", "chat", "unread", "missed"], [150, 1, 1, 1, 8])[0]
        now += rng.uniform(0, 300) if event == "silence" else rng.choice([0, 0, 0.3])
        for _ in range(rng.randrange(300) if event in ("chat", "unread") else event != "silence"):
            word = str(rng.random())
            if event != "chat":
                written.append(word)
            if event in ("word", "chat"):
                heard.append(word)
                times.append((now, now + 0.3))
            now += 0.3 * (event != "unread")
    runs = matching_runs(written, heard)
    spans = cut_span(Span(0.0, now + 0.5, written), runs, range(len(written)), times)

    assert [word for span in spans for word in span.tokens] == written
    assert (spans[0].start, spans[-1].end) == (0, now + 0.5)
    assert all(a.end == b.start for a, b in pairwise(spans))
    assert all(0 <= span.end - span.start <= 600 for span in spans)
    home = {word: span for span in spans for word in span.tokens}
    for run in runs:
        for index in range(run.heard, run.heard + run.size * (run.size >= SURE_RUN)):
            span, (start, end) = home[heard[index]], times[index]
            assert span.start - 1e-6 <= start < end <= span.end + 1e-6

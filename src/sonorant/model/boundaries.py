"""Boundaries finer than the frame.

Models in context find the right phones, but are vague about where one ends: their states and
wide windows absorb the transitions. So the boundaries are placed again on short, dense frames:
first as posterior means under one Gaussian for each third of a phone, then by a model of each
boundary itself, and lastly by what a user's own corrections have taught.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from sonorant.acoustic.estimator import GmmEstimator
from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.dsp.change_points import sharpen
from sonorant.features.filter_bank import FilterBank
from sonorant.features.mfcc import cepstra
from sonorant.features.normalise import Voice
from sonorant.jit import kernel
from sonorant.lexicon.phones import base_phone, manner
from sonorant.model.alignment import Alignment
from sonorant.model.hmms import FIRST_PHONE, PAUSE, Place
from sonorant.search.graph import chain
from sonorant.search.trellis import forward_backward
from sonorant.types import Doubles, Floats, Ints, State

STEP = 0.005
_WINDOW = 0.01
_FILTERS = 16
_CEPSTRA = 13
_FLOOR = 1e-5  # of the loud frames' energy: breath and echo below it do not count as sound
_PARTS = 3  # of a phone

# Times are in seconds. These settings were chosen on development speakers.
_SHORTEST = 0.005
_BRIEF_PAUSE = 0.095
_BAND = 0.05  # how far the Gaussians may move a boundary
_SCALE = 0.15  # of their scores, since the frames overlap
_BEAM = 12.0
_TRUST = 0.5  # in their boundaries, against the coarse ones
_USUAL_PULL = 0.35
_GLOTTAL_ONSET = 0.008
_FINAL_STOP = 0.11  # its usual length before a pause
_BLEED = 0.015  # by which wide windows stretch a word into a pause
_REACH, _SPREAD = 0.02, 0.012  # of the search for the change between two sounds
_PAUSE_REACH, _PAUSE_SPREAD = 0.1, 0.06

_QUIET, _VOWEL, _SEMIVOWEL, _NASAL, _STOP, _OTHER = range(6)
_KINDS = {
    "vowel": _VOWEL,
    "liquid": _SEMIVOWEL,
    "glide": _SEMIVOWEL,
    "nasal": _NASAL,
    "stop": _STOP,
    "affricate": _STOP,
}


@cache
def _bank(rate: int) -> FilterBank:
    return FilterBank(rate, STEP, _WINDOW, _FILTERS, dither=0.0)


def fine_spectra(samples: Floats, rate: int) -> Floats:
    """Log energies of short, dense frames, floored well below the loud ones."""
    energies = _bank(rate).energies(samples)
    rank = len(energies) - 1 - min(len(energies) // 10, 200)
    energies += np.float32(_FLOOR) * np.partition(energies[:, 0], rank)[rank]
    spectra: Floats = np.log(energies, out=energies)
    return spectra


def fine_cepstra(spectra: Floats) -> Floats:
    return cepstra(spectra, _CEPSTRA)


@dataclass(frozen=True, eq=False)
class Refiner:
    voice: Voice  # of the typical speaker's fine cepstra
    scorer: Gmm
    first_states: Ints  # of each unit
    shifts: Floats  # (units, units): seconds to add to the boundary between each pair

    @classmethod
    def train(cls, phones: Sequence[str], voice: Voice, moments: Doubles) -> Self:
        """From the sum of `part_moments`."""
        first_states = _first_states(phones)
        shifts = np.zeros((len(first_states),) * 2, np.float32)
        return cls(voice, GmmEstimator().initialise(moments), first_states, shifts)

    def times(
        self,
        phones: tuple[str, ...],
        found: Alignment,
        times: Doubles,
        spectra: Floats,
        fine: Floats,
    ) -> Doubles:
        """Better `times` for the boundaries of the units. The first and the last stay.

        `fine` is the normalised cepstra of the `spectra`.
        """
        units, kinds, bounds = found.units, _kinds(phones)[found.units], times / STEP
        states, owners, windows = _chain(units, self.first_states, bounds, len(fine))
        if posteriors := forward_backward(
            chain(states), self.scorer, fine, beam=_BEAM, scale=_SCALE, windows=windows
        ):
            lengths = np.bincount(owners[posteriors.nodes], posteriors.weights, len(units))
            bounds[1:-1] += _TRUST * (np.cumsum(lengths[:-1]) - bounds[1:-1])
        expected, reaches, spreads, leads = _expectations(kinds, found.places, bounds)
        refined = sharpen(spectra[:, 1:].copy(), expected, reaches, spreads) * STEP - leads
        refined[1:-1] += self.shifts[units[:-1], units[1:]]
        refined[0], refined[-1] = times[0], times[-1]
        return in_order(refined)

    def renamed(self, order: Sequence[int]) -> Self:
        """For other units, each like the one at its place in `order`."""
        shifts = self.shifts[np.ix_(order, order)]
        return replace(self, first_states=self.first_states[list(order)], shifts=shifts)

    def state(self) -> State:
        return {
            "voice": self.voice._asdict(),
            "scorer": self.scorer.state(),
            "first_states": self.first_states,
            "shifts": self.shifts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        scorer, first_states = Gmm.from_state(state["scorer"]), state["first_states"].astype("i4")
        voice = Voice.from_state(state["voice"])
        if not (
            np.all((first_states >= 0) & (first_states <= scorer.state_count - _PARTS))
            and voice.mean.shape == voice.variance.shape == (_CEPSTRA,)
            and scorer.means.shape[1] == _CEPSTRA
            and state["shifts"].shape == first_states.shape * 2
        ):
            raise ValueError("its boundary model is inconsistent")
        return cls(voice, scorer, first_states, state["shifts"])


def part_moments(
    phones: Sequence[str], step: float, aligned: Iterable[tuple[Floats, Alignment]]
) -> Doubles:
    """From normalised fine cepstra, and their alignments in frames of `step` seconds."""
    first_states = _first_states(phones)
    moments = np.zeros((first_states.max() + _PARTS, 1 + 2 * _CEPSTRA))
    for frames, found in aligned:
        bounds = found.bounds * (step / STEP)
        unit = np.searchsorted(bounds[1:-1], np.arange(len(frames)) + 0.5)
        part = _PARTS * (np.arange(len(frames)) + 0.5 - bounds[unit]) / np.diff(bounds)[unit]
        part = np.minimum(part.astype(np.int32), _PARTS - 1) * (found.units[unit] >= FIRST_PHONE)
        states = first_states[found.units[unit]] + part
        moments += gather_moments(frames, Occupancy.of_path(states), len(moments))
    return moments


def _first_states(phones: Sequence[str]) -> Ints:
    bases = np.unique([base_phone(phone) for phone in phones], return_inverse=True)[1]
    states: Ints = _PARTS * np.r_[:FIRST_PHONE, FIRST_PHONE + bases].astype(np.int32)
    return states


def without_articulatory_pauses(
    found: Alignment, phones: tuple[str, ...], step: float
) -> Alignment:
    """A brief silence is part of a sound: the closure of the stop before or after it, or the
    glottal onset of the vowel after it."""
    kinds, bounds = _kinds(phones)[found.units], found.bounds.copy()
    brief = (found.units == PAUSE) & ((bounds[1:] - bounds[:-1]) * step < _BRIEF_PAUSE)
    brief[0] = brief[-1] = False
    if not brief.any():
        return found
    for i in np.flatnonzero(brief):
        if kinds[i - 1] != _STOP:
            brief[i] = kinds[i + 1] in (_STOP, _VOWEL)
            bounds[i + 1] = bounds[i + 1 - brief[i]]
    kept = ~brief
    return found._replace(
        bounds=bounds[np.append(kept, True)],
        units=found.units[kept],
        places=found.places[kept],
        owners=found.owners[kept],
    )


@kernel
def in_order(times: Doubles) -> Doubles:
    """Push inner times apart where they have come too close."""
    least = min(_SHORTEST, (times[-1] - times[0]) / (len(times) - 1))
    for i in range(1, len(times) - 1):
        times[i] = max(times[i], times[i - 1] + least)
    for i in range(len(times) - 2, 0, -1):
        times[i] = min(times[i], times[i + 1] - least)
    return times


@cache
def _kinds(phones: tuple[str, ...]) -> Ints:
    kinds = [_KINDS.get(manner(phone) or "", _OTHER) for phone in phones]
    return np.array([_QUIET, _OTHER, *kinds], np.int32)


@kernel
def _chain(
    units: Ints, first_states: Ints, bounds: Doubles, frame_count: int
) -> tuple[Ints, Ints, Ints]:
    """The units' states in a row; and for each node of their chain, its unit and its window."""
    states, owners = (
        np.empty(_PARTS * len(units), np.int32),
        np.zeros(_PARTS * len(units) + 2, np.int32),
    )
    windows, count = np.zeros((2, len(owners)), np.int32), 0
    for i in range(len(units)):
        # The edge of a pause is less sure than the edge between two sounds.
        early = _BAND / STEP * (2 if PAUSE in (units[i], units[max(i - 1, 0)]) else 1)
        late = _BAND / STEP * (2 if PAUSE in (units[i], units[min(i + 1, len(units) - 1)]) else 1)
        for part in range(_PARTS if units[i] >= FIRST_PHONE else 1):
            states[count], count = first_states[units[i]] + part, count + 1
            owners[count] = i
            windows[0, count], windows[1, count] = bounds[i] - early + 1, bounds[i + 1] + late
    windows[1, count + 1] = frame_count
    return states[:count], owners, windows[:, : count + 2].copy()


@kernel
def _expectations(
    kinds: Ints, places: Ints, bounds: Doubles
) -> tuple[Doubles, Doubles, Doubles, Doubles]:
    """Where each boundary is expected, how far to look from there, how sure that is, and by how
    many seconds the boundary comes before the change of sound."""
    expected, leads = bounds.copy(), np.zeros(len(bounds))
    reaches, spreads = np.zeros(len(bounds)), np.zeros(len(bounds))
    for i in range(1, len(kinds)):
        left, right = kinds[i - 1], kinds[i]
        new_word = places[i] <= Place.FIRST.value
        # Where nothing marks a boundary, phoneticians give a semivowel a third of the stretch
        # that it shares with its vowel, and part two vowels in the middle.
        share = 0.5 if left == right == _VOWEL else 0.0
        if min(left, right) == _VOWEL and max(left, right) == _SEMIVOWEL and not new_word:
            share = 1 / 3 if left == _SEMIVOWEL else 2 / 3
        if share:
            usual = bounds[i - 1] + share * (bounds[i + 1] - bounds[i - 1])
            expected[i] += _USUAL_PULL * (usual - bounds[i])
        if new_word and right == _VOWEL and _VOWEL <= left <= _NASAL:
            leads[i] = _GLOTTAL_ONSET  # which they give to the word that it starts
        wide = min(left, right) == _QUIET
        if left == _STOP and right == _QUIET:  # its closure is as quiet as the pause
            usual = min(bounds[i - 1] + _FINAL_STOP / STEP, (bounds[i] + bounds[i + 1]) / 2)
            expected[i], wide = (bounds[i] + usual) / 2, False
        elif wide:
            inner = bounds[i + 1] if left == _QUIET else bounds[i - 1]
            expected[i] += np.sign(inner - bounds[i]) * min(
                _BLEED / STEP, abs(inner - bounds[i]) / 2
            )
        reaches[i] = (_PAUSE_REACH if wide else _REACH) / STEP
        spreads[i] = (_PAUSE_SPREAD if wide else _SPREAD) / STEP
    return expected, reaches, spreads, leads

"""Boundaries finer than the frame.

Models in context find the right phones, but are vague about where one ends: their states and
wide windows absorb the transitions. So the boundaries are placed again on short, dense frames:
first as posterior means under one Gaussian for each third of a phone, then by a model of each
boundary itself, and lastly by what a user's own corrections have taught.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from sonorant.acoustic.estimator import GmmEstimator
from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.dsp.change_points import sharpen
from sonorant.features.filter_bank import FilterBank
from sonorant.features.mfcc import cepstra
from sonorant.features.normalise import Voice, measure_voice
from sonorant.jit import kernel
from sonorant.lexicon.phones import base_phone, manner
from sonorant.model.alignment import Alignment
from sonorant.model.hmms import FIRST_PHONE, PAUSE
from sonorant.search.graph import chain
from sonorant.search.trellis import forward_backward
from sonorant.types import Doubles, Floats, Ints, State

P = dict(floor=1e-5, scale=.15, band=.05, hw=.5, third=.2, reach=.02, reachS=.1, sig=.012, sigS=.06, span=2, tm=1., ch=2., short=.1, size=13, shift=0., beam=20.)
STEP = 0.005
_WINDOW = 0.01
_FILTERS = 16
_PARTS = 3  # of a phone
_SHORTEST = 0.005  # seconds that a unit keeps

_QUIET, _VOWEL, _SEMIVOWEL, _STOP, _OTHER = range(5)
_KINDS = {"vowel": _VOWEL, "liquid": _SEMIVOWEL, "glide": _SEMIVOWEL, "stop": _STOP, "affricate": _STOP}


@cache
def _bank(rate: int) -> FilterBank:
    return FilterBank(rate, STEP, _WINDOW, _FILTERS, dither=0.0)


def fine_spectra(samples: Floats, rate: int) -> Floats:
    """Log energies of short, dense frames, floored well below the loud ones."""
    energies = _bank(rate).energies(samples)
    rank = len(energies) - 1 - min(len(energies) // 10, 200)
    energies += np.float32(P["floor"] / 2) * np.partition(energies[:, 0], rank)[rank]
    spectra: Floats = np.log(energies, out=energies)
    return spectra


def fine_cepstra(spectra: Floats) -> Floats:
    return cepstra(spectra, P["size"])


@dataclass(frozen=True, eq=False)
class Refiner:
    voice: Voice  # of the typical speaker's fine cepstra
    scorer: Gmm
    first_states: Ints  # of each unit
    shifts: Floats  # (units, units): seconds to add to the boundary between each pair

    @classmethod
    def train(
        cls, phones: Sequence[str], voice: Voice, step: float, aligned: Iterable[tuple[Floats, Alignment]]
    ) -> Self:
        """From normalised fine cepstra, and their alignments in frames of `step` seconds."""
        bases = np.unique([base_phone(phone) for phone in phones], return_inverse=True)[1]
        first_states = _PARTS * np.r_[:FIRST_PHONE, FIRST_PHONE + bases].astype(np.int32)
        count, size = first_states.max() + _PARTS, len(voice.mean)
        moments = np.zeros((count, 1 + 2 * size))
        for frames, found in aligned:
            bounds = found.bounds * (step / STEP)
            unit = np.searchsorted(bounds[1:-1], np.arange(len(frames)) + 0.5)
            part = _PARTS * (np.arange(len(frames)) + 0.5 - bounds[unit]) / np.diff(bounds)[unit]
            part = np.minimum(part.astype(np.int32), _PARTS - 1) * (found.units[unit] >= FIRST_PHONE)
            states = first_states[found.units[unit]] + part
            moments += gather_moments(frames, Occupancy.of_path(states), count)
        shifts = np.zeros((len(first_states),) * 2, np.float32)
        return cls(voice, GmmEstimator().initialise(moments), first_states, shifts)

    def times(
        self, phones: tuple[str, ...], units: Ints, times: Doubles, spectra: Floats, cepstra: Floats
    ) -> Doubles:
        """Better `times` for the boundaries of `units`. The first and the last stay."""
        kinds, bounds = _kinds(phones)[units], times / STEP
        states, owners, windows = _chain(units, self.first_states, bounds, len(cepstra), P["band"] / STEP)
        found = forward_backward(
            chain(states), self.scorer, cepstra, beam=P["beam"], scale=P["scale"], windows=windows
        )
        if found:
            lengths = np.bincount(owners[found.nodes], found.weights, len(units))
            bounds[1:-1] += P["hw"] * (np.cumsum(lengths[:-1]) - bounds[1:-1] )
            bounds[1:-1] += P["shift"]
        bounds, reaches, spreads = _expectations(kinds, bounds, P["third"], P["reach"], P["reachS"], P["sig"], P["sigS"])
        bounds = sharpen(np.ascontiguousarray(spectra[:, 1:]), bounds, reaches, spreads, P["span"], P["tm"], P["ch"])
        refined = bounds * STEP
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
        if not (
            np.all((first_states >= 0) & (first_states + _PARTS <= scorer.state_count))
            and scorer.means.shape[1] == P["size"]
            and state["shifts"].shape == (len(first_states),) * 2
        ):
            raise ValueError("its boundary model is inconsistent")
        return cls(Voice.from_state(state["voice"]), scorer, first_states, state["shifts"])


def without_articulatory_pauses(found: Alignment, phones: tuple[str, ...], step: float) -> Alignment:
    """A brief silence is part of a sound: the closure of the stop before or after it, or the
    glottal onset of the vowel after it."""
    kinds, bounds = _kinds(phones)[found.units], found.bounds.copy()
    brief = (found.units == PAUSE) & ((bounds[1:] - bounds[:-1]) * step < P["short"] - 1e-6)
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
    units: Ints, first_states: Ints, bounds: Doubles, frame_count: int, band: float
) -> tuple[Ints, Ints, Ints]:
    """The units' states in a row; and for each node of their chain, its unit and its window."""
    states, owners = np.empty(_PARTS * len(units), np.int32), np.zeros(_PARTS * len(units) + 2, np.int32)
    windows, count = np.zeros((2, len(owners)), np.int32), 0
    for i in range(len(units)):
        # The edge of a pause is less sure than the edge between two sounds.
        early = band * (2 if PAUSE in (units[i], units[max(i - 1, 0)]) else 1)
        late = band * (2 if PAUSE in (units[i], units[min(i + 1, len(units) - 1)]) else 1)
        for part in range(_PARTS if units[i] >= FIRST_PHONE else 1):
            states[count], count = first_states[units[i]] + part, count + 1
            owners[count] = i
            windows[0, count], windows[1, count] = bounds[i] - early + 1, bounds[i + 1] + late
    windows[1, count + 1] = frame_count
    return states[:count], owners, windows[:, : count + 2].copy()


@kernel
def _expectations(kinds: Ints, bounds: Doubles, pull: float, reach: float, wide_reach: float, spread: float, wide_spread: float) -> tuple[Doubles, Doubles, Doubles]:
    """Where each boundary is expected, how far to look from there, and how sure that is."""
    expected, reaches, spreads = bounds.copy(), np.zeros(len(bounds)), np.ones(len(bounds))
    for i in range(1, len(kinds)):
        left, right = kinds[i - 1], kinds[i]
        if min(left, right) == _VOWEL and max(left, right) == _SEMIVOWEL:
            # Where nothing marks the boundary, phoneticians give the semivowel a third.
            share = 1 / 3 if left == _SEMIVOWEL else 2 / 3
            third = bounds[i - 1] + share * (bounds[i + 1] - bounds[i - 1])
            expected[i] += pull * (third - bounds[i])
        wide = min(left, right) == _QUIET
        reaches[i] = (wide_reach if wide else reach) / STEP
        spreads[i] = (wide_spread if wide else spread) / STEP
    return expected, reaches, spreads

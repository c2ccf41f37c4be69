"""Small files in HTK's formats, written without Sonorant."""

import struct

import numpy as np

MFCC_0, MFCC_0_D_A = 6 | 0o20000, 6 | 0o20000 | 0o400 | 0o1000
COMPRESSED, CHECKED = 0o2000, 0o10000

CONFIG = """# Coding parameters
SOURCEFORMAT = WAV
HPARM: TARGETKIND = MFCC_0_D_A
TARGETRATE = 100000.0
WINDOWSIZE = 250000.0  # 25 ms
NUMCHANS = 26
ENORMALISE = F
"""
MMF = """~o <StreamInfo> 1 2 <VecSize> 2<NullD><USER><DiagC>
~v "floor" <Variance> 2 0.5 2.0
~u "origin" <Mean> 2 0 0
~m "blob" ~u "origin" ~v "floor"
~t "three" <TransP> 5
 0 1 0 0 0
 0 0.6 0.4 0 0
 0 0 0.5 0.5 0
 0 0 0 0.7 0.3
 0 0 0 0 0
~s "quiet" <Mean> 2 -3 1e-1 <Variance> 2 1 1 <GConst> 3.67
~h "sil" <BeginHMM> <NumStates> 5
<State> 2 ~s "quiet" <State> 3 ~s "quiet" <State> 4 ~s "quiet" ~t "three" <EndHMM>
~h "sp" <BeginHMM> <NumStates> 3 <State> 2 ~s "quiet"
<TransP> 3 0 0.3 0.7 0 0.9 0.1 0 0 0 <EndHMM>
~h a <BeginHMM> <NumStates> 5
<State> 2 <NumMixes> 3 <Mixture> 1 0.25 ~m "blob" <Mixture> 3 0.75 <Mean> 2 1 2 ~v "floor"
<State> 3 ~m "blob"
<State> 4 <Mean> 2 4 5 <Variance> 2 6 7
~t "three" <EndHMM>
"""
MLF = '#!MLF!#\n"*/a.lab"\n0 1000000 sil\n1000000 3000000 ONE\n.\n"*/b*.lab"\nTWO\n.\n'


def feature_file(rows, code=9, period=100_000, order=">"):
    """As HCopy writes it, a value at a time."""
    rows, words = np.asarray(rows, float), b""
    count, width = len(rows), 4 * rows.shape[1]
    if code & COMPRESSED:
        low, high = rows.min(axis=0), rows.max(axis=0)
        scale, shift = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
        words = struct.pack(f"{order}{2 * len(scale)}f", *scale, *shift)
        words += b"".join(struct.pack(f"{order}h", round(x)) for x in (rows * scale - shift).flat)
        count, width = count + 4, width // 2
    else:
        words = struct.pack(f"{order}{rows.size}f", *rows.flat)
    check = 0
    for (word,) in struct.iter_unpack(f"{order}H", words):
        check = (check * 65536 + word) % 36897
    tail = struct.pack(f"{order}H", check) if code & CHECKED else b""
    return struct.pack(f"{order}iihH", count, period, width, code) + words + tail


def waveform(samples, period=625):
    return struct.pack(">iihH", len(samples), period, 2, 0) + np.asarray(samples, ">i2").tobytes()


def mlf(entries):
    parts = ("".join(f"{line}\n" for line in (f'"{k}"', *v, ".")) for k, v in entries.items())
    return "#!MLF!#\n" + "".join(parts)

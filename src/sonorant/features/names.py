"""The names of the front ends. The default is first."""

FRONT_ENDS = {
    "mfcc": "features.mfcc:Mfcc",
    "fbank": "features.bands:LogBands",
    "linear-fbank": "features.bands:LinearBands",
    "lpcc": "features.lpcc:Lpcc",
    "ff1": "features.frequency_filtering:Ff1",
    "ff2": "features.frequency_filtering:Ff2",
    "ff3": "features.frequency_filtering:Ff3",
    "wavelet": "features.frequency_filtering:Wavelet",
    "htk": "features.htk:HtkFrontEnd",
}

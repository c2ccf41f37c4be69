"""Before any search, a model may choose a corpus's parts, clean the speech, or move its Gaussians
for the noise. Adaptation must learn only what is then left, or the same gap is closed twice."""

from collections import Counter
from dataclasses import replace

from sonorant.features.normalise import normalise
from sonorant.model.channels import nearest_channel
from sonorant.model.model import Model
from sonorant.model.noise_model import changed
from sonorant.training.training_set import Example, TrainingSet, Voiced, with_frames


def of_nearest_corpus(model: Model, data: TrainingSet) -> Model:
    """The parts that most of the voices would get."""
    if not model.channels:
        return model
    votes = Counter(nearest_channel(model.channels, group.voice) for group in data.groups)
    ((nearest, _),) = votes.most_common(1)
    return replace(model, channels=()) if nearest is None else model.channel_models[nearest]


def compensated(model: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
    """The model as it meets the noise of one of the voices. Where it would clean a group's samples,
    the frames become those of the result. The samples are let go."""
    if not (compensation := model.compensation):
        return model, data
    voices = [group.voice for group in data.groups]

    def cleaned(number: int, examples: list[Example]) -> list[Voiced]:
        pieces = [example.samples() for example in examples]
        if (heard := compensation.suit(model, pieces)[1]) is not pieces:
            frames = normalise([model.front_end(samples) for samples in heard], model.voice)
            examples = with_frames(examples, frames)
        return [Voiced([replace(example, sound=None) for example in examples], voices[number])]

    typical = data.with_groups([data.groups[len(data.groups) // 2]])
    (pieces,) = typical.map(lambda _, examples: [example.samples() for example in examples])
    return compensation.suit(model, pieces)[0], data.remade(cleaned)


def uncompensated(adapted: Model, suited: Model, plain: Model) -> Model:
    """Takes from `adapted` what made `suited` of `plain`, which will be done again in use."""
    if suited is plain:
        return adapted
    before, after = plain.unadapted_scorer, suited.unadapted_scorer
    return changed(adapted, before.means - after.means, before.variances / after.variances)

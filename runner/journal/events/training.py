"""Events for what is heard of torch's training. They hold measurements, and leave verdicts to the reader.

Each process numbers its own models and optimisers. An optimiser's steps count from 0.
"""

from runner.journal.events.base import Event, Verbatim, stored
from runner.journal.events.failures import Frame


@stored
class ModuleRow:
    """`path` is empty for the model itself. The counts include the modules within it, and a tied weight once.

    `settings` is what torch prints between its brackets. `dtype` and `device` are of its own parameters.
    """

    path: str
    type: str
    parameters: int = 0
    trainable: int = 0
    settings: str = ""
    dtype: Verbatim = ""
    device: Verbatim = ""


@stored
class ModelSeen(Event, kind="model"):
    """Its modules, each before those within it. Tensors that are in no module are listed as one model."""

    model: int
    name: str
    modules: tuple[ModuleRow, ...]
    left_out: int = 0


@stored
class ParameterGroup:
    parameters: int
    settings: dict[str, str]


@stored
class LayerPlace:
    """A module with parameters of its own. It `has_units` if it is a linear or a convolutional layer."""

    model: int
    path: str
    has_units: bool = False


@stored
class OptimizerEvent(Event):
    optimizer: int


@stored
class OptimizerSeen(OptimizerEvent, kind="optimizer"):
    """`type` is empty where the weights change with no optimiser heard. A later event only adds to `layers`."""

    type: str
    groups: tuple[ParameterGroup, ...] = ()
    models: tuple[int, ...] = ()
    layers: tuple[LayerPlace, ...] = ()
    line: Frame | None = None


@stored
class Stepped(OptimizerEvent, kind="steps"):
    """Points of the `torch/` curves, for the steps since the previous such event, up to `step`.

    `skipped` counts all that a gradient scaler has left out so far, and `total` is the number planned.
    """

    step: int
    values: dict[Verbatim, float | Verbatim]
    skipped: int = 0
    total: int | None = None


@stored
class LayersMeasured(OptimizerEvent, kind="layers"):
    """For each layer at one step: its gradient's norm, and the size of its update against its weights."""

    step: int
    gradients: tuple[float | Verbatim | None, ...]
    updates: tuple[float | Verbatim | None, ...]


@stored
class LoaderSettings:
    dataset: str
    workers: int
    batch_size: int | None = None
    pin_memory: bool = False


@stored
class StepTime(Event, kind="step-time"):
    """The seconds of all `steps` timed so far, of any optimiser. On a GPU they are the device's, and a sample.

    `seconds` is the whole loop's time, timed or not, and `loader` the one that was waited for longest.
    """

    steps: int
    data: float
    backward: float
    optimizer: float
    rest: float
    seconds: float
    on_gpu: bool = False
    loader: LoaderSettings | None = None


@stored
class Evidence(OptimizerEvent):
    """Something seen at or up to `step`, at the user's `line`. It replaces the optimiser's last of its kind."""

    step: int
    line: Frame | None = None


@stored
class LossTraced(Evidence, kind="loss-graph"):
    """The operations that made a cross-entropy's input, nearest first, and its number of classes."""

    classes: int | None = None
    inputs: tuple[Verbatim, ...] = ()

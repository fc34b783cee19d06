"""From two scans to a result."""

from collections.abc import Sequence

from . import _core
from .errors import InputError
from .folder import Scratch, copy_into
from .options import AnyPath, as_options, as_path
from .pipelines import Functions, Stage, pipeline_options
from .result import ARRAY_FILES, Alignment, Comparison, Result
from .scan import Source, file_of, reading_options
from .work import Progress, wait_for


def compare(
    reference: Source,
    current: Source,
    *,
    pipeline: AnyPath | Sequence[Stage] | None = None,
    output: AnyPath | None = None,
    progress: Progress = None,
    threads: int | None = None,
    **options: object,
) -> Comparison:
    """Aligns two scans on what stood still, and measures what moved.

    Each scan is a path, a `Scan` or an array of N x 3. The reference is the earlier one, and stays where it is.
    `pipeline` is a shipped pipeline's name, a YAML file or a list of stages. Without an `output` folder, the files stay
    in a temporary one until the result is saved. All other keywords are the options of `stillpoint compare`, with
    underscores for dashes: `tolerance="5mm"`, `scanner=(10, -40, 2)`, `no_align=True`, `set={"regions.min_area": 1}`.

    Raises `Refused` if the pose cannot be trusted, and `InputError` for a fault in what it was given.
    """
    return _run(Comparison, (reference, current), None, pipeline, output, progress, threads, options)


def align(
    reference: Source,
    current: Source,
    *,
    pipeline: AnyPath | Sequence[Stage] | None = None,
    output: AnyPath | None = None,
    progress: Progress = None,
    threads: int | None = None,
    **options: object,
) -> Alignment:
    """The first half of `compare`: finds the pose and judges it. The options are those of `stillpoint align`."""
    return _run(Alignment, (reference, current), None, pipeline, output, progress, threads, options)


def measure(
    reference: Source,
    current: Source,
    alignment: Alignment,
    *,
    pipeline: AnyPath | Sequence[Stage] | None = None,
    output: AnyPath | None = None,
    progress: Progress = None,
    threads: int | None = None,
    **options: object,
) -> Comparison:
    """The second half of `compare`: the pipeline runs with this alignment in the place of its own registration.

    The scans are those that `align` was given, and not the moved one.
    """
    if not isinstance(alignment, Alignment):
        raise InputError("measure needs what `align` returned. For a matrix of your own, use the stage `given_pose`.")
    alignment.require_trust()
    return _run(Comparison, (reference, current), alignment, pipeline, output, progress, threads, options)


def _run[R: Result](
    kind: type[R],
    scans: tuple[Source, Source],
    earlier: Alignment | None,
    pipeline: AnyPath | Sequence[Stage] | None,
    output: AnyPath | None,
    progress: Progress,
    threads: int | None,
    options: dict[str, object],
) -> R:
    scratch = Scratch()
    folder = as_path(output) if output is not None else scratch.path / "result"
    functions = Functions()
    with scratch.for_work():
        chosen = [] if pipeline is None else pipeline_options(pipeline, functions, scratch.path)
        chosen += [*reading_options(*scans), *as_options(options)]
        reference, current = (file_of(scan, scratch.path / name) for scan, name in zip(scans, ARRAY_FILES, strict=True))
        aligned_in = "" if earlier is None else earlier.folder_if_of(reference, current)
        if output is not None and (arrays := [file for file in (reference, current) if file.parent == scratch.path]):
            copy_into(folder, arrays)
            reference, current = (folder / file.name if file in arrays else file for file in (reference, current))

        def work(watch: _core.Watch) -> tuple[str, _core.ChangeMap | None]:
            only_aligns = kind is Alignment
            return _core.run(only_aligns, reference, current, folder, chosen, functions.for_core(), aligned_in, watch)

        try:
            summary, change_map = wait_for(work, progress, threads)
        except RuntimeError as error:
            raise error from next(iter(functions.failures()), None)

    # Its last line says where the files are, which is of no use for a temporary folder.
    lines = [scratch.unnamed_in(line) for line in summary.splitlines() if str(scratch.path / "result") not in line]
    result = kind(folder, scratch if output is None else None, "\n".join(lines), change_map)
    result.require_trust()
    return result

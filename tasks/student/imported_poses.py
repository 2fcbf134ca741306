"""InferPoses with --poses: the people come from OpenPose's or MMPose's JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from models.errors import UserError
from models.people.pairs import facing_from_pairs
from models.records import People, PosedFrame, Source
from models.settings import Settings
from storage.core.h5 import read_arrays
from storage.core.hashing import many_files_id
from storage.pose_import.files import find_pose_files
from storage.pose_import.frames import read_pose_json
from storage.results.frames import read_frames
from tasks.core.stage import Output
from tasks.student.poses import InferVideoPoses, in_batches

if TYPE_CHECKING:
    from models.people.candidates import Candidates

PoseFiles = dict[str, list[Path]]  # by the name of a video or a picture


def pose_files(settings: Settings, sources: Sequence[Source]) -> PoseFiles:
    return find_pose_files(
        Path(settings.poses), [name for each in sources for name in each.pictures or [each.name]]
    )


class ImportVideoPoses(InferVideoPoses):
    @classmethod
    def plan_from(cls, workdir: Path, frames: Output, files: PoseFiles) -> Output:
        source, settings = frames.source, frames.settings
        assert source
        own = {name: files[name] for name in source.pictures or [source.name]}
        depends_on = {
            "pose_files": many_files_id([path for some in own.values() for path in some]),
            "facing": "looks" if settings.facing_by_appearance else "pairs",
        }
        return cls.planned(workdir, settings, depends_on, {"frames": [frames]}, source, own)

    @classmethod
    def user_files_changed(cls, output: Output) -> bool:
        paths = [path for some in output.detail.values() for path in some]
        return many_files_id(paths) != output.provenance.settings["pose_files"]

    def posed_frames(self, outputs: Sequence[Output]) -> Iterator[Iterator[PosedFrame]]:
        from tasks.networks import candidates

        choose = candidates(self.settings, self.machine.device, self.machine.threads)
        return (_posed(output, choose) for output in outputs)


def _posed(output: Output, choose: "Candidates") -> Iterator[PosedFrame]:
    imported = _read(output)
    for batch in in_batches(zip(read_frames(output.input("frames").path), imported, strict=True)):
        people = [
            replace(some, facing=facing_from_pairs(some.keypoints)).resized(frame.source_size, frame.size)
            for frame, found in batch
            for some in [found or People.nobody()]
        ]
        for (frame, found), kept in zip(
            batch, choose([frame.pixels for frame, _ in batch], people), strict=True
        ):
            in_source = kept.resized(frame.size, frame.source_size)
            yield PosedFrame(
                frame.time_s, in_source, frame.source_size, frame.name, processed=found is not None
            )


def _read(output: Output) -> list[People | None]:
    frames, name = output.input("frames"), output.provenance.source
    table = read_arrays(frames.path, "frames", "time_s", "source_size", "names", "frame_numbers")
    sizes = [(width, height) for width, height in table["source_size"].tolist()]
    if "names" in table:
        return [
            read_pose_json(output.detail[each], [0], size)[0]
            for each, size in zip(table["names"], sizes, strict=True)
        ]
    found = read_pose_json(output.detail[name], table["frame_numbers"].tolist(), sizes[0])
    lacking = [row for row, people in enumerate(found) if people is None]
    # A labelled frame that the tool never saw would count as a wrong pick.
    if lacking and (frames.detail or len(lacking) == len(found)):
        raise UserError(
            f"{output.detail[name][0].parent} has no poses for frame "
            f"{table['frame_numbers'][lacking[0]]} of {name} ({table['time_s'][lacking[0]]:.2f} s); "
            "run the pose tool on every frame."
        )
    return found
